import { count, who } from "../../lib/format.js";
import { useGet } from "../../lib/loading.js";
import { adjust, comparisonLink, runLink } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Card, Heading } from "../../parts/layout.js";
import { Time } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { RunMarks, RunState } from "./setup.js";

const MOST_COMPARED = 200;

const NONE = html`<${Empty} title="No runs yet">
  A coordinator or an admin starts one with <code>finagent-memory runs create</code>, or from the Python client.
<//>`;

export function RunsPage({ params }) {
  const runs = useGet("v1/runs");
  return html`
    <${Heading}
      title="Runs"
      about="Backtests. Each has a simulated clock, and keeps what it writes apart from the real data."
    />
    <${Loaded} from=${runs}>
      ${({ runs }) => html`<div class="stack">
        <${Experiments} runs=${runs} />
        <${Runs} runs=${runs} picked=${params.picked?.split(",") ?? []} />
      </div>`}
    <//>
  `;
}

function Experiments({ runs }) {
  const oldestFirst = runs.toSorted((a, b) => Date.parse(a.created_at) - Date.parse(b.created_at));
  const experiments = [...Map.groupBy(oldestFirst, (run) => run.experiment)]
    .filter(([name, members]) => name && members.length > 1)
    .map(([name, members]) => ({ name, members }))
    .reverse();
  if (!experiments.length) return null;
  const compare = ({ members }) => {
    const ids = members.slice(0, MOST_COMPARED).map((run) => run.run_id);
    const which = members.length > ids.length ? "the first" : "its";
    return html`<a class="button" href=${comparisonLink(ids)}>Compare ${which} ${ids.length} runs</a>`;
  };
  const columns = [
    ["Experiment", ({ name }) => html`<span class="memory-link" dir="auto">${name}</span>`, "wide"],
    ["Finished", ({ members }) => `${members.filter((run) => run.finished_at).length} of ${members.length}`],
    ["Latest", ({ members }) => html`<${Time} of=${members.at(-1).created_at} />`],
    ["", compare],
  ];
  return html`<${Card} title="Experiments">
    <${Table} label="Experiments" columns=${columns} rows=${experiments} id=${({ name }) => name} step=${5} />
  <//>`;
}

function Runs({ runs, picked: wanted }) {
  const picked = wanted.filter((id) => runs.some((run) => run.run_id === id));

  function pick({ run_id }) {
    const others = picked.filter((id) => id !== run_id);
    adjust({ picked: (picked.includes(run_id) ? others : [...others, run_id]).join(",") }, { replace: true });
  }

  const name = (run) => html`<div class="pick">
    <label class="check">
      <input type="checkbox" checked=${picked.includes(run.run_id)} onChange=${() => pick(run)} />
      <span class="unseen">Pick ${run.name}</span>
    </label>
    <div>
      <a class="memory-link" dir="auto" href=${runLink(run.run_id)}>${run.name}</a>
      <div class="byline">${run.experiment && html`<bdi>${run.experiment}</bdi>`}<${RunMarks} run=${run} /></div>
    </div>
  </div>`;
  const columns = [
    ["Run", name, "wide narrow"],
    ["State", (run) => html`<${RunState} run=${run} />`],
    ["Owner", (run) => who(run.owner)],
    ["Clock began", (run) => html`<${Time} of=${run.started_at} />`],
    ["Clock now", (run) => html`<${Time} of=${run.clock} />`],
    ["Created", (run) => html`<${Time} of=${run.created_at} />`],
  ];
  const compare = html`<button
    type="button"
    class="primary"
    disabled=${picked.length < 2}
    onClick=${() => location.assign(comparisonLink(picked))}
  >
    Compare${picked.length > 1 && ` ${picked.length}`}
  </button>`;
  return html`<${Card}
    title=${count(runs.length, "run")}
    about=${runs.length > 1 && "Pick two or more to compare. The first that you pick is the baseline."}
    actions=${runs.length > 1 && compare}
  >
    <${Table} label="Runs" columns=${columns} rows=${runs} id=${(run) => run.run_id} step=${100} empty=${NONE} />
  <//>`;
}
