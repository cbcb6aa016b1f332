import { who } from "../../lib/format.js";
import { html } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { Empty } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { FIGURES } from "./figures.js";

const STEP = 25;

export function Breakdown({ summary: { by_agent, by_instrument, groups_truncated } }) {
  const card = (title, heading, rows, name) => html`<${Card} title=${title}>
    <${Table}
      label=${title}
      columns=${[[heading, name, "wide narrow"], ...FIGURES]}
      rows=${rows}
      id=${name}
      step=${STEP}
      empty=${html`<${Empty}>Nothing has been decided.<//>`}
    />
  <//>`;
  return html`
    ${groups_truncated && html`<p class="banner">Only the largest groups are listed.</p>`}
    ${card("By agent", "Agent", by_agent, who)}
    ${card("By instrument", "Symbol", by_instrument, ({ symbol }) => symbol ?? "No symbol")}
  `;
}
