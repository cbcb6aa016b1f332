// Placeholders for content: the error, loading and empty states.
import { useAction } from "../lib/loading.js";
import { html } from "../lib/ui.js";

export function Problem({ error, retry }) {
  if (!error) return null;
  return html`<div class="problem" role="alert">
    <p>${error.message}${error.status >= 500 && error.request_id && ` Request ${error.request_id}.`}</p>
    ${retry && html`<button type="button" onClick=${retry}>Try again</button>`}
  </div>`;
}

/** Shows the result of a `useLoad` through its child, a function of the data. */
export function Loaded({ from, children }) {
  if (from.error) return html`<${Problem} error=${from.error} retry=${from.reload} />`;
  if (from.data === undefined) return html`<p class="waiting" aria-busy="true">Loading…</p>`;
  return html`<div class="loaded" aria-busy=${from.busy}>${children(from.data)}</div>`;
}

export const Empty = ({ title, children }) =>
  html`<div class="empty">${title && html`<strong>${title}</strong>`}<p>${children}</p></div>`;

export function More({ load }) {
  const action = useAction(load);
  if (!load) return null;
  return html`<div class="more">
    <${Problem} error=${action.error} />
    <button type="button" aria-busy=${action.busy} onClick=${() => action.run()}>Show more</button>
  </div>`;
}
