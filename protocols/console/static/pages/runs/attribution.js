// The memories and sources whose decisions did best or worst.
import { count, number } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { memoryLink } from "../../lib/memories.js";
import { adjust, link } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Select } from "../../parts/fields.js";
import { Interval, reachOf } from "../../parts/interval.js";
import { Card } from "../../parts/layout.js";
import { Badge, Return, toneOf } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { getForHorizon, horizonParam } from "./horizon.js";

const USES = [
  ["cited", "Cited it"],
  ["shown", "Had been shown it"],
];
const ENDS = [
  ["best", "Best first"],
  ["worst", "Worst first"],
];

export function Attribution({ summary: { run, horizon, basis }, params }) {
  const at = { run_id: run.run_id };
  const use = params.use === "shown" ? "shown" : "cited";
  const order = params.rank === "worst" ? "worst" : "best";
  const loading = useLoad(
    (signal) => getForHorizon("v1/attribution", { ...at, order }, horizonParam(horizon), signal),
    [order, horizon, basis],
  );
  const choice = (name, label, options, value) => html`<${Select}
    label=${label}
    options=${options}
    value=${value}
    onChange=${({ target }) => adjust({ [name]: target.value }, { replace: true })}
  />`;
  const memory = ({ memory_id, excerpt, status }) => html`
    <a class="memory-link" dir="auto" href=${memoryLink(memory_id, at)}>${excerpt}</a>
    ${status !== "active" && html`<${Badge} tone=${toneOf(status)}>${status}<//>`}
  `;
  const source = ({ source }) =>
    html`<a class="memory-link" dir="auto" href=${link("memories", { ...at, source })}>${source}</a>`;
  const none = html`<${Empty}>
    No settled decision ${use === "cited" ? "cites a memory" : "followed a search or context that is on record"}.
  <//>`;
  return html`<${Card}
    title="Attribution"
    about="The mean outcome of the decisions that used a memory, against that of the others."
    actions=${[choice("use", "The agent", USES, use), choice("rank", "Ranking", ENDS, order)]}
  >
    <div class="inset">
      <p class="banner">
        <span>
          <strong>This is correlation, not cause.</strong> A lesson that is recalled only in calm markets looks good
          ${" "}without doing anything. To test a memory, run again with it hidden, and compare the two runs.
        </span>
      </p>
    </div>
    <${Loaded} from=${loading}>
      ${({ [use]: { memories, sources, memories_ranked } }) => html`
        <${Contrasts} label="Ranked memories" heading="Memory" name=${memory} rows=${memories} empty=${none} />
        ${
          memories_ranked > memories.length &&
          html`<p class="inset quiet">The ${order} ${memories.length} of ${count(memories_ranked, "memory", "memories")}.</p>`
        }
        <${Contrasts} label="Ranked sources" heading="Source" name=${source} rows=${sources} />
      `}
    <//>
  <//>`;
}

function Contrasts({ heading, name, rows, ...rest }) {
  const reach = reachOf(rows.map((row) => ({ ...row, value: row.difference })));
  const outcome = (value) => (value === null ? "–" : html`<${Return} value=${value} />`);
  const group = (mean, size) => html`${outcome(mean)} <span class="quiet">of ${number(size)}</span>`;
  const columns = [
    [heading, name, "wide narrow"],
    ["Mean with it", (row) => group(row.mean, row.decisions), "figure"],
    ["Mean without", (row) => group(row.other_mean, row.other_decisions), "figure"],
    ["Difference", (row) => outcome(row.difference), "figure"],
    ["95% interval", (row) => html`<${Interval} ...${row} value=${row.difference} reach=${reach} />`],
  ];
  return html`<${Table} ...${rest} columns=${columns} rows=${rows} id=${(row) => row.memory_id ?? row.source} />`;
}
