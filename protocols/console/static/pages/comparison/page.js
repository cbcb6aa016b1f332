// Runs against a baseline, decision by decision.
import { count, number } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { adjust, link, runLink } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Select } from "../../parts/fields.js";
import { Interval, reachOf } from "../../parts/interval.js";
import { Card, Heading } from "../../parts/layout.js";
import { Badge, Return } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { FIGURES } from "../runs/figures.js";
import { Horizons, getForHorizon } from "../runs/horizon.js";
import { Curves } from "./curves.js";
import { Parting, Settings } from "./pair.js";

export function ComparisonPage({ params }) {
  const ids = [...new Set(params.runs?.split(",").filter(Boolean))];
  const loading = useLoad(
    async (signal) =>
      ids.length > 1 && getForHorizon("v1/comparison", { run_id: ids }, params.horizon, signal),
    [ids, params.horizon],
  );
  const comparison = loading.data;
  const rebase = ({ target }) =>
    adjust({ runs: [target.value, ...ids.filter((id) => id !== target.value)].join(",") }, { replace: true });
  return html`
    <${Heading}
      title="Comparison"
      about="Decisions are paired by time, agent and symbols, so that the market's own moves cancel."
      back=${{ href: link("runs", { picked: ids.join(",") }), label: "Runs" }}
    >
      ${comparison && html`<${Select} label="Baseline" options=${choices(comparison.runs)} value=${ids[0]} onChange=${rebase} />`}
      ${comparison && html`<${Horizons} ...${comparison} />`}
    <//>
    <${Loaded} from=${loading}>
      ${(found) =>
        found
          ? html`<${Comparison} ...${found} focus=${params.focus} />`
          : html`<div class="card"><${Empty} title="Nothing to compare">Go back to Runs, and pick two or more.<//></div>`}
    <//>
  `;
}

/** Runs are numbered, since two may have the same name. */
const choices = (runs) => runs.map(({ run }, index) => [run.run_id, `${index + 1}. ${run.name}`]);

function Comparison({ runs: compared, differences, horizon, confidence, focus }) {
  const runs = compared.map((one, index) => ({
    ...one,
    place: index + 1,
    difference: differences[index - 1],
  }));
  const [baseline, ...others] = runs;
  const chosen = others.find(({ run }) => run.run_id === focus) ?? others[0];
  const unfinished = runs.filter(({ run }) => !run.finished_at).length;
  const refocus = ({ target }) => adjust({ focus: target.value }, { replace: true });
  return html`<div class="stack">
    ${
      unfinished > 0 &&
      html`<p class="banner">
        ${count(unfinished, "run is", "runs are")} not finished. Only the outcomes known at a run's clock count.
      </p>`
    }
    <${Differences} runs=${others} baseline=${baseline} confidence=${confidence} />
    <${Curves} runs=${runs} chosen=${chosen} horizon=${horizon} />
    ${
      others.length > 1 &&
      html`<div class="actions">
        <${Select} label="Look closer at" options=${choices(runs).slice(1)} value=${chosen.run.run_id} onChange=${refocus} />
      </div>`
    }
    <div class="halves in-order">
      <${Settings} baseline=${baseline} other=${chosen} />
      <${Parting} baseline=${baseline} other=${chosen} />
    </div>
    <${Card} title="Each run by itself">
      <${Table} label="Figures" columns=${[["Run", name, "wide narrow"], ...FIGURES]} rows=${runs} id=${idOf} />
    <//>
  </div>`;
}

const idOf = ({ run }) => run.run_id;
const name = ({ run, place }) =>
  html`<a class="memory-link" href=${runLink(run.run_id)}>${place}. <bdi>${run.name}</bdi></a>`;

function Verdict({ low, high }) {
  if (low === null) return html`<${Badge} tone="outline">too few pairs<//>`;
  if (low > 0) return html`<${Badge} tone="good">better<//>`;
  return high < 0 ? html`<${Badge} tone="bad">worse<//>` : html`<${Badge}>no clear difference<//>`;
}

function pairing({ pairs, steps, unpaired, baseline_unpaired, inherited_pairs }) {
  return [
    `${count(pairs, "pair")} over ${count(steps, "step")}`,
    inherited_pairs && `${number(inherited_pairs)} from before a fork`,
    unpaired && `${number(unpaired)} of its decisions unpaired`,
    baseline_unpaired && `${number(baseline_unpaired)} of the baseline's unpaired`,
  ]
    .filter(Boolean)
    .join(" · ");
}

function Differences({ runs, baseline, confidence }) {
  const reach = reachOf(runs.map(({ difference }) => ({ ...difference, value: difference.mean })));
  const columns = [
    ["Run", (row) => html`${name(row)}<div class="byline">${pairing(row.difference)}</div>`, "wide narrow"],
    ["Finding", ({ difference }) => html`<${Verdict} ...${difference} />`],
    [
      "Per decision",
      ({ difference: { mean } }) => (mean === null ? "–" : html`<${Return} value=${mean} />`),
      "figure",
    ],
    [
      `${number(100 * confidence)}% interval`,
      ({ difference }) => html`<${Interval} ...${difference} value=${difference.mean} reach=${reach} />`,
    ],
  ];
  const together = runs.length > 1 ? " The intervals are widened so that they all hold together." : "";
  return html`<${Card}
    title="Difference from the baseline"
    about=${html`Each outcome minus that of <bdi>${baseline.run.name}</bdi>. An interval that holds 0 shows no effect either way.${together}`}
  >
    <${Table} label="Differences" columns=${columns} rows=${runs} id=${idOf} />
  <//>`;
}
