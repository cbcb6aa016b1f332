import { api } from "../../lib/api.js";
import { minute, number, who } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { may, useMe } from "../../lib/me.js";
import { adjust, link, runLink } from "../../lib/router.js";
import { html, useRef } from "../../lib/ui.js";
import { Select } from "../../parts/fields.js";
import { Card, Figures, Heading } from "../../parts/layout.js";
import { Return, Time } from "../../parts/marks.js";
import { Loaded } from "../../parts/states.js";
import { RunActions } from "./actions.js";
import { OutcomeChart } from "./chart.js";
import { Decisions } from "./decisions.js";
import { Step } from "./step.js";

const POINTS = 5000;
const PANEL_IN_VIEW = 340; // pixels
// The API takes a blank for the outcomes that have no horizon, and a URL of the console drops blanks.
const NO_HORIZON = " ";

export function RunPage({ id, params }) {
  const me = useMe();
  const query = new URLSearchParams({ points: POINTS });
  if (params.horizon) query.set("horizon", params.horizon === NO_HORIZON ? "" : params.horizon);
  const path = api.path`v1/runs/${id}/summary` + `?${query}`;
  const loading = useLoad((signal) => api.get(path, {}, signal), [path]);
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
    <${Loaded} from=${loading}>${(summary) => html`<${Results} summary=${summary} params=${params} />`}<//>
  `;
}

function Results({ summary, params }) {
  const { run, series, hit_rate, total } = summary;
  const panel = useRef();

  function choose({ memory_id }) {
    adjust({ decision: memory_id, at: "" }, { replace: true });
    const { top } = panel.current.getBoundingClientRect();
    if (top < 0) panel.current.scrollIntoView();
    else scrollBy(0, Math.max(0, top + PANEL_IN_VIEW - innerHeight));
  }

  const figures = {
    Clock: html`<${Time} of=${run.clock} />`,
    Decisions: number(summary.decisions),
    Settled: number(summary.outcomes),
    Won: hit_rate === null ? "–" : `${number(100 * hit_rate)}%`,
    "Sum of outcomes": html`<${Return} value=${total ?? 0} />`,
  };
  return html`<div class="stack">
    ${
      summary.series_thinned &&
      html`<p class="banner">
        This run is long. The figures count all of it, but the chart and the table show ${number(series.length)} of its
        ${" "}${number(summary.outcomes)} outcomes.
      </p>`
    }
    <div class="card"><${Figures} of=${figures} /></div>
    ${
      series.length > 0 &&
      html`<${Card}
        title="Outcomes over simulated time"
        about="Choose a decision to see what its agent had been shown."
        actions=${summary.by_horizon.length > 1 && html`<${Horizons} ...${summary} />`}
      >
        <${OutcomeChart} summary=${summary} chosenId=${params.decision} onChoose=${choose} />
      <//>`
    }
    <div class="halves">
      <${Decisions} summary=${summary} params=${params} onChoose=${choose} />
      <div class="step" ref=${panel}><${Step} run=${run} decisionId=${params.decision} time=${params.at} /></div>
    </div>
  </div>`;
}

const Horizons = ({ horizon, by_horizon }) => html`<${Select}
  label="Horizon"
  options=${by_horizon.map((one) => [one.horizon ?? NO_HORIZON, one.horizon ?? "None"])}
  value=${horizon ?? NO_HORIZON}
  onChange=${({ target }) => adjust({ horizon: target.value }, { replace: true })}
/>`;
