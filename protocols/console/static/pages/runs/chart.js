// Charts each outcome at the time of its decision, and their running sum.
import { count, minute, signed, who } from "../../lib/format.js";
import { percent, timeScale, valueScale } from "../../lib/scales.js";
import { html } from "../../lib/ui.js";

const SHORT = { notation: "compact", maximumSignificantDigits: 3 };

export const Gridlines = ({ scale }) =>
  scale.ticks.map((tick) => {
    const at = percent(1 - scale.place(tick));
    return html`
      <line class=${tick ? "grid" : "zero"} x2="100%" y1=${at} y2=${at} />
      <text x="-8" y=${at}>${signed(tick, SHORT)}</text>
    `;
  });

export const Axis = ({ scale }) => html`<div class="axis" aria-hidden="true">
  ${scale.ticks(5).map((time) => html`<span>${scale.label(time)}</span>`)}
</div>`;

export function OutcomeChart({ summary: { run, series, outcomes, total }, chosenId, onChoose }) {
  const first = Math.min(Date.parse(run.started_at), Date.parse(series[0].decided_at));
  const across = timeScale(first, Math.max(Date.parse(run.clock), Date.parse(series.at(-1).decided_at)));
  const up = valueScale(series.flatMap((point) => [point.value, point.total]));
  const x = (point) => across.place(Date.parse(point.decided_at));
  const y = (value) => 1 - up.place(value);
  const steps = series.map((point) => `H${x(point)} V${y(point.total)}`).join(" ");
  const chosen = series.find((point) => point.memory_id === chosenId);

  /** Where dots lie exactly on one another, each click chooses the next of them. */
  function chooseNearest({ clientX, clientY, currentTarget }) {
    const { left, top, width, height } = currentTarget.getBoundingClientRect();
    const distance = (point) =>
      Math.hypot(left + x(point) * width - clientX, top + y(point.value) * height - clientY);
    const least = Math.min(...series.map(distance));
    const nearest = series.filter((point) => distance(point) === least);
    onChoose(nearest[(nearest.indexOf(chosen) + 1) % nearest.length]);
  }

  function mark(point) {
    const [across, top] = [percent(x(point)), percent(y(point.value))];
    return html`<g class=${point.value > 0 ? "gain" : point.value < 0 ? "loss" : "flat"}>
      <title>${minute(point.decided_at)}, ${who(point)}: ${signed(point.value)}</title>
      <line x1=${across} x2=${across} y1=${percent(y(0))} y2=${top} />
      <circle cx=${across} cy=${top} r=${point === chosen ? 6 : series.length > 200 ? 1.5 : 3.5} />
    </g>`;
  }

  return html`
    <div class="chart">
      <svg
        role="img"
        aria-label="${count(outcomes, "decision")}, whose outcomes sum to ${signed(total)}"
        onClick=${chooseNearest}
      >
        <${Gridlines} scale=${up} />
        ${chosen && html`<line class="cursor" x1=${percent(x(chosen))} x2=${percent(x(chosen))} y2="100%" />`}
        <svg viewBox="0 0 1 1" preserveAspectRatio="none"><path class="sum" d="M0 ${y(0)} ${steps} H1" /></svg>
        ${series.map(mark)}
      </svg>
      <${Axis} scale=${across} />
    </div>
    <p class="legend">
      <span class="sum">running sum</span>
      <span class="dot gain">won</span>
      <span class="dot loss">lost</span>
      <span class="dot">flat</span>
    </p>
  `;
}
