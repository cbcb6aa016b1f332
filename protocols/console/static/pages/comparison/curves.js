// Each run's running sum on one chart. A curve has its own dashes and its run's number, besides its colour.
import { api } from "../../lib/api.js";
import { signed } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { percent, timeScale, valueScale } from "../../lib/scales.js";
import { html } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Axis, Gridlines } from "../runs/chart.js";
import { getForHorizon, horizonParam } from "../runs/horizon.js";

const MOST = 6;
const POINTS = 600;
const LABEL_GAP = 0.06; // Of the chart's height.

export function Curves({ runs, chosen, horizon }) {
  const first = runs.slice(0, MOST);
  const drawn = first.includes(chosen) ? first : first.with(-1, chosen);

  async function withSeries(one, signal) {
    const path = api.path`v1/runs/${one.run.run_id}/summary`;
    const { series } = await getForHorizon(path, { points: POINTS }, horizonParam(horizon), signal);
    return { ...one, series };
  }

  const loading = useLoad(
    (signal) => Promise.all(drawn.map((one) => withSeries(one, signal))),
    [drawn.map(({ run }) => run.run_id), horizon],
  );
  return html`<${Card}
    title="Running sum of outcomes"
    about=${runs.length > MOST && `${MOST} of the ${runs.length} runs. To draw another, look closer at it below.`}
  >
    <${Loaded} from=${loading}>
      ${(curves) =>
        curves.some(({ series }) => series.length)
          ? html`<${Chart} curves=${curves} parted=${chosen.difference.first_divergence?.at} />`
          : html`<${Empty}>No decision has an outcome yet.<//>`}
    <//>
  <//>`;
}

function Chart({ curves, parted }) {
  const points = curves.flatMap(({ series }) => series);
  const times = [...points.map((point) => point.decided_at), parted].filter(Boolean).map(Date.parse);
  const across = timeScale(Math.min(...times), Math.max(...times));
  const up = valueScale(points.map((point) => point.total));
  const x = (time) => across.place(Date.parse(time));
  const y = (value) => 1 - up.place(value);
  const path = (series) =>
    `M${x(series[0].decided_at)} ${y(0)} ${series.map((point) => `L${x(point.decided_at)} ${y(point.total)}`).join(" ")}`;

  const lines = curves.map((curve, style) => ({ ...curve, style })).filter(({ series }) => series.length);
  const last = ({ series }) => series.at(-1);
  let above = -Infinity;
  const labels = lines
    .toSorted((a, b) => last(b).total - last(a).total)
    .map((line) => ({ ...line, top: (above = Math.max(y(last(line).total), above + LABEL_GAP)) }));
  const ends = lines.map((line) => `${line.run.name} ends at ${signed(last(line).total)}`);

  return html`
    <div class="chart curves">
      <svg role="img" aria-label=${ends.join("; ")}>
        <${Gridlines} scale=${up} />
        ${parted && html`<line class="cursor" x1=${percent(x(parted))} x2=${percent(x(parted))} y2="100%" />`}
        <svg viewBox="0 0 1 1" preserveAspectRatio="none">
          ${lines.map(({ series, style }) => html`<path class="curve curve-${style}" d=${path(series)} />`)}
        </svg>
        ${labels.map(
          (
            line,
          ) => html`<text class="end curve-${line.style}" x=${percent(x(last(line).decided_at))} dx="6" y=${percent(line.top)}>
            ${line.place}
          </text>`,
        )}
      </svg>
      <${Axis} scale=${across} />
    </div>
    <ul class="legend" aria-label="Curves">
      ${curves.map(
        ({ run, place }, style) => html`<li>
          <svg aria-hidden="true"><path class="curve curve-${style}" d="M0 5H34" /></svg>
          ${place}. <bdi>${run.name}</bdi>${place === 1 && " (baseline)"}
        </li>`,
      )}
      ${parted && html`<li><svg aria-hidden="true" class="upright"><path d="M4 -2V12" /></svg> where they parted</li>`}
    </ul>
  `;
}
