import { who } from "../../lib/format.js";
import { useGet } from "../../lib/loading.js";
import { runLink } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Heading } from "../../parts/layout.js";
import { Badge, Time } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";

const COLUMNS = [
  [
    "Run",
    (run) => html`<span class="marks">
      <a class="memory-link" href=${runLink(run.run_id)}>${run.name}</a>
      ${run.fork_from && html`<${Badge} tone="outline">fork<//>`}
    </span>`,
    "wide",
  ],
  ["Owner", (run) => who(run.owner)],
  ["Clock began", (run) => html`<${Time} of=${run.started_at} />`],
  ["Clock now", (run) => html`<${Time} of=${run.clock} />`],
  ["Created", (run) => html`<${Time} of=${run.created_at} />`],
];

const NONE = html`<${Empty} title="No runs yet">
  A coordinator or an admin starts one with <code>finagent-memory runs create</code>, or from the Python client.
<//>`;

export function RunsPage() {
  const runs = useGet("v1/runs");
  return html`
    <${Heading}
      title="Runs"
      about="Backtests. Each has a simulated clock, and keeps what it writes apart from the real data."
    />
    <div class="card">
      <${Loaded} from=${runs}>
        ${({ runs }) =>
          html`<${Table}
            label="Runs"
            columns=${COLUMNS}
            rows=${runs}
            id=${(run) => run.run_id}
            step=${100}
            empty=${NONE}
          />`}
      <//>
    </div>
  `;
}
