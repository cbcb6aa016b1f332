import { number } from "../../lib/format.js";
import { html } from "../../lib/ui.js";
import { Card, Figures } from "../../parts/layout.js";
import { Return, Time } from "../../parts/marks.js";
import { Empty } from "../../parts/states.js";
import { Table } from "../../parts/table.js";

const COLUMNS = [
  ["Settled", (outcome) => html`<${Time} of=${outcome.known_at} />`],
  ["Horizon", (outcome) => outcome.horizon],
  ["Value", (outcome) => html`<${Return} value=${outcome.value} />`, "figure"],
  [
    "Lesson and metrics",
    ({ lesson, metrics }) => html`${lesson && html`<p class="prose" dir="auto">${lesson}</p>`}
      ${metrics && html`<code>${JSON.stringify(metrics)}</code>`}`,
    "wide",
  ],
];

export function Outcomes({ memory }) {
  const { decisions, wins, losses, mean_value } = memory.track_record;
  const record = decisions > 0 && {
    "Decisions citing it": number(decisions),
    Won: number(wins),
    Lost: number(losses),
    "Mean outcome": html`<${Return} value=${mean_value} />`,
  };
  const none =
    memory.kind === "decision"
      ? "No outcome has been posted for this decision."
      : "No settled decision cites this memory.";
  return html`<${Card} title="Outcomes">
    ${record && html`<${Figures} of=${record} />`}
    <${Table}
      label="Outcomes"
      columns=${COLUMNS}
      rows=${memory.outcomes}
      id=${(outcome) => outcome.horizon ?? ""}
      empty=${!record && html`<${Empty}>${none}<//>`}
    />
  <//>`;
}
