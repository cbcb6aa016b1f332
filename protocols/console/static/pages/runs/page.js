import { api } from "../../lib/api.js";
import { minute, number, who } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { may, useMe } from "../../lib/me.js";
import { latestOutcome } from "../../lib/memories.js";
import { adjust, link, runLink } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Card, Figures, Heading } from "../../parts/layout.js";
import { MemoryLink, Return, Time } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { RunActions } from "./actions.js";
import { OutcomeChart } from "./chart.js";
import { decisionsOf } from "./decisions.js";
import { Step } from "./step.js";

export function RunPage({ id, params }) {
  const me = useMe();
  const loading = useLoad(async (signal) => {
    const run = await api.get(api.path`v1/runs/${id}`, {}, signal);
    return { run, ...(await decisionsOf(run, signal)) };
  });
  const run = loading.data?.run;
  const about =
    run &&
    html`Owned by ${who(run.owner)}. It began at ${minute(run.started_at)}, over the real data at seq ${run.as_of_seq}.
      ${run.fork_from && html` It is a fork of <a href=${runLink(run.fork_from)}>another run</a>.`}`;
  return html`
    <${Heading} title=${run?.name ?? "Run"} about=${about} back=${{ href: link("runs"), label: "Runs" }}>
      ${run && html`<a class="button" href=${link("memories", { run_id: id })}>Its memories</a>`}
      ${run && html`<button type="button" aria-busy=${loading.busy} onClick=${loading.reload}>Refresh</button>`}
      ${run && may(me, "run") && html`<${RunActions} run=${run} />`}
    <//>
    <${Loaded} from=${loading}>${(found) => html`<${Results} ...${found} params=${params} />`}<//>
  `;
}

function Results({ run, decisions, isPartial, params }) {
  const values = decisions.filter(latestOutcome).map((decision) => latestOutcome(decision).value);
  const sum = values.reduce((total, value) => total + value, 0);
  const chosen = decisions.find((decision) => decision.memory_id === params.decision);
  const choose = (decision) => adjust({ decision: decision.memory_id, at: "" }, { replace: true });
  const figures = {
    Clock: html`<${Time} of=${run.clock} />`,
    Decisions: number(decisions.length),
    Settled: number(values.length),
    Won: values.length
      ? `${number((100 * values.filter((value) => value > 0).length) / values.length)}%`
      : "–",
    "Sum of outcomes": html`<${Return} value=${sum} />`,
  };
  const columns = [
    [
      "Decided",
      (decision) =>
        html`<button type="button" class="plain" onClick=${() => choose(decision)}>
          ${minute(decision.known_at)}
        </button>`,
    ],
    [
      "Decision",
      (decision) => html`<${MemoryLink} memory=${decision} at=${{ run_id: run.run_id }} />`,
      "wide",
    ],
    [
      "Outcome",
      (decision) =>
        latestOutcome(decision) ? html`<${Return} value=${latestOutcome(decision).value} />` : "open",
      "figure",
    ],
  ];
  const none = html`<${Empty}>
    Nothing has been decided. Agents store a decision as a memory of the kind <code>decision</code>.
  <//>`;
  return html`<div class="stack">
    ${
      isPartial &&
      html`<p class="banner">
        This run is long. Only its latest ${number(decisions.length)} decisions are shown and counted.
      </p>`
    }
    <div class="card"><${Figures} of=${figures} /></div>
    ${
      decisions.length > 0 &&
      html`<${Card}
        title="Outcomes over simulated time"
        about="Choose a decision to see what its agent had been shown."
      >
        <${OutcomeChart} run=${run} decisions=${decisions} chosen=${chosen} onChoose=${choose} />
      <//>`
    }
    <div class="halves">
      <${Card} title="Decisions">
        <${Table}
          label="Decisions"
          columns=${columns}
          rows=${decisions}
          id=${(decision) => decision.memory_id}
          current=${params.decision}
          step=${15}
          empty=${none}
        />
      <//>
      <${Step} run=${run} decision=${chosen} time=${params.at} />
    </div>
  </div>`;
}
