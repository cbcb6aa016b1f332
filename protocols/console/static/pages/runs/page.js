import { api } from "../../lib/api.js";
import { minute, number, who } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { may, useMe } from "../../lib/me.js";
import { adjust, link, runLink } from "../../lib/router.js";
import { html, useRef } from "../../lib/ui.js";
import { Card, Figures, Heading, Tabs } from "../../parts/layout.js";
import { Loaded } from "../../parts/states.js";
import { RunActions } from "./actions.js";
import { Attribution } from "./attribution.js";
import { Breakdown } from "./breakdown.js";
import { OutcomeChart } from "./chart.js";
import { Decisions } from "./decisions.js";
import { FIGURES } from "./figures.js";
import { Horizons, getForHorizon } from "./horizon.js";
import { RunMarks, RunState, Setup } from "./setup.js";
import { Step } from "./step.js";

const POINTS = 5000;
const PANEL_IN_VIEW = 340; // pixels
const TABS = { decisions: "Decisions", breakdown: "Breakdown", attribution: "Attribution", setup: "Set-up" };
const PANELS = { breakdown: Breakdown, attribution: Attribution, setup: Setup };

export function RunPage({ id, params }) {
  const me = useMe();
  const loading = useLoad(
    (signal) => getForHorizon(api.path`v1/runs/${id}/summary`, { points: POINTS }, params.horizon, signal),
    [params.horizon],
  );
  const run = loading.data?.run;
  const about =
    run &&
    html`Owned by ${who(run.owner)}. Its clock went from ${minute(run.started_at)} to ${minute(run.clock)}, over the real data at seq ${run.as_of_seq}.
      ${run.fork_from && html` It is a fork of <a href=${runLink(run.fork_from)}>another run</a>.`}`;
  return html`
    <${Heading} title=${run?.name ?? "Run"} about=${about} back=${{ href: link("runs"), label: "Runs" }}>
      ${run && html`<a class="button" href=${link("memories", { run_id: id })}>Its memories</a>`}
      ${run && html`<button type="button" aria-busy=${loading.busy} onClick=${loading.reload}>Refresh</button>`}
      ${run && may(me, "run") && html`<${RunActions} run=${run} />`}
    <//>
    <${Loaded} from=${loading}>${(summary) => html`<${Results} summary=${summary} params=${params} />`}<//>
  `;
}

function Results({ summary, params }) {
  const { run, series, horizon, by_horizon } = summary;
  const tab = Object.hasOwn(TABS, params.tab) ? params.tab : "decisions";
  const panel = useRef();

  function choose({ memory_id }) {
    adjust({ decision: memory_id, at: "", tab: "" }, { replace: true });
    if (!panel.current) return;
    const { top } = panel.current.getBoundingClientRect();
    if (top < 0) panel.current.scrollIntoView();
    else scrollBy(0, Math.max(0, top + PANEL_IN_VIEW - innerHeight));
  }

  const figures = Object.fromEntries(FIGURES.map(([heading, cell]) => [heading, cell(summary)]));
  const scope = `Over the whole run${horizon ? `, for the horizon ${horizon}` : ""}.`;
  const marks = html`
    <${RunMarks} run=${run} /><${RunState} run=${run} />
    <${Horizons} horizon=${horizon} horizons=${by_horizon.map((one) => one.horizon)} />
  `;
  return html`<div class="stack">
    ${
      summary.series_thinned &&
      html`<p class="banner">
        This run is long. The figures count all of it, but the chart and the table show ${number(series.length)} of its
        ${" "}${number(summary.outcomes)} outcomes.
      </p>`
    }
    <${Card} title="Summary" about="${scope} Only outcomes known at its clock count." actions=${marks}>
      <div class="compact"><${Figures} of=${figures} /></div>
    <//>
    ${
      series.length > 0 &&
      html`<${Card}
        title="Outcomes over simulated time"
        about="Choose a decision to see what its agent had been shown."
      >
        <${OutcomeChart} summary=${summary} chosenId=${params.decision} onChoose=${choose} />
      <//>`
    }
    <${Tabs} path="runs/${run.run_id}" tabs=${TABS} current=${tab} keep=${params} />
    ${
      tab === "decisions"
        ? html`<div class="halves">
          <${Decisions} summary=${summary} params=${params} onChoose=${choose} />
          <div class="step" ref=${panel}><${Step} run=${run} decisionId=${params.decision} time=${params.at} /></div>
        </div>`
        : html`<${PANELS[tab]} summary=${summary} params=${params} />`
    }
  </div>`;
}
