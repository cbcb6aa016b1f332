import { useExtent } from "../lib/place.js";
import { html } from "../lib/ui.js";
import { More } from "./states.js";

/**
 * A column is `[heading, cell(row), class]`; one without a heading holds a row's buttons.
 * `more` fetches further rows. Without it, a long list is drawn `step` rows at a time.
 */
export function Table({ label, columns, rows, id, more, step = Infinity, current, empty }) {
  const [drawn, setDrawn] = useExtent(`${location.hash.split("?")[0]} ${label}`, step);
  const shown = columns.filter(Boolean);
  const next = rows.length > drawn ? () => setDrawn(drawn + step) : more;
  if (!rows.length) return html`${empty}<${More} load=${next} />`;
  return html`
    <div class="table" role="group" aria-label=${label} tabindex="0">
      <table aria-label=${label}>
        <thead>
          <tr>
            ${shown.map(
              ([heading, , style]) =>
                html`<th scope="col" class=${style}>${heading || html`<span class="unseen">Actions</span>`}</th>`,
            )}
          </tr>
        </thead>
        <tbody>
          ${rows.slice(0, drawn).map(
            (row) => html`<tr key=${id(row)} aria-current=${id(row) === current}>
              ${shown.map(
                ([heading, cell, style]) =>
                  html`<td class=${heading ? style : "buttons"} data-heading=${heading}>${cell(row)}</td>`,
              )}
            </tr>`,
          )}
        </tbody>
      </table>
    </div>
    <${More} load=${next} />
  `;
}
