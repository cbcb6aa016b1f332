// A passage is plain text, in which each line of a table has bars between its cells.
import { html } from "../lib/ui.js";

const BAR = /(?<=^|\s)\|(?=\s|$)/;
const RULE = /^(?=.*\|)(?=.*-)[-|:\s]+$/; // Under the header of a Markdown table.
const FIGURE = /^(?:[-−–—]|[-−+($€£¥\s]*\d[\d.,\s%)x]*)$/;

export function PassageText({ text, section }) {
  const isHeading = (line) => line && section?.endsWith(line);
  return html`<div class="passage">
    ${blocksOf(text).map(({ line, rows }) =>
      rows
        ? html`<${Grid} rows=${rows} />`
        : html`<p class="prose" dir="auto">${isHeading(line) ? html`<strong>${line}</strong>` : line}</p>`,
    )}
  </div>`;
}

/** Each block is a `line` or a table's `rows`. One short label, such as "Current assets:", does not end a table. */
function blocksOf(text) {
  const lines = text.split("\n").filter((line) => !RULE.test(line));
  const hasBars = (index) => BAR.test(lines[index] ?? "");
  const blocks = [];
  for (const [index, line] of lines.entries()) {
    const rows = blocks.at(-1)?.rows;
    const isLabel = rows && hasBars(index + 1) && line.length < 80 && !line.endsWith(".");
    if (!hasBars(index) && !isLabel) blocks.push({ line });
    else if (rows) rows.push(cellsOf(line));
    else blocks.push(hasBars(index + 1) || hasBars(index + 2) ? { rows: [cellsOf(line)] } : { line });
  }
  return blocks;
}

const cellsOf = (line) =>
  line
    .replace(/^\|(.*)\|$/, "$1")
    .split(BAR)
    .map((cell) => cell.trim());

function Grid({ rows }) {
  const width = Math.max(...rows.map((cells) => cells.length));
  // A header that only lacks its corner belongs over the figures. In other short rows the gaps are not known.
  const filled = rows.map((cells, index) =>
    index === 0 && cells.length === width - 1 ? ["", ...cells] : cells,
  );
  const hasFigures = (column) => column > 0 && filled.some((cells) => FIGURE.test(cells[column] ?? ""));
  const styles = Array.from({ length: width }, (_, column) => (hasFigures(column) ? "figure" : ""));
  const row = (cells) =>
    cells.length === width
      ? cells.map((cell, column) => html`<td class=${styles[column]} dir="auto">${cell}</td>`)
      : html`<td colspan=${width} dir="auto">${cells.join(" | ")}</td>`;
  return html`<div class="grid" role="group" aria-label="Table" tabindex="0">
    <table><tbody>${filled.map((cells) => html`<tr>${row(cells)}</tr>`)}</tbody></table>
  </div>`;
}
