// Charts each outcome at the time of its decision, and their running sum by when each became known.
import { count, excerpt, minute, signed } from "../../lib/format.js";
import { latestOutcome } from "../../lib/memories.js";
import { timeScale, valueScale } from "../../lib/scales.js";
import { html } from "../../lib/ui.js";

const percent = (share) => `${100 * share}%`;

export function OutcomeChart({ run, decisions, chosen, onChoose }) {
  const outcomes = decisions.map(latestOutcome).filter(Boolean);
  outcomes.sort((a, b) => Date.parse(a.known_at) - Date.parse(b.known_at));
  let sum = 0;
  const sums = outcomes.map((outcome) => ({
    time: Date.parse(outcome.known_at),
    sum: (sum += outcome.value),
  }));
  const first = Math.min(Date.parse(run.started_at), Date.parse(decisions.at(-1).known_at));
  const last = Math.max(Date.parse(run.clock), Date.parse(decisions[0].known_at), sums.at(-1)?.time ?? first);
  const across = timeScale(first, last);
  const up = valueScale([...outcomes.map((outcome) => outcome.value), ...sums.map((point) => point.sum)]);
  const x = (decision) => across.place(Date.parse(decision.known_at));
  const y = (value) => 1 - up.place(value);
  const steps = sums.map(({ time, sum }) => `H${across.place(time)} V${y(sum)}`).join(" ");

  function chooseNearest({ clientX, currentTarget }) {
    const { left, width } = currentTarget.getBoundingClientRect();
    const distance = (decision) => Math.abs(x(decision) - (clientX - left) / width);
    onChoose(decisions.reduce((best, other) => (distance(other) < distance(best) ? other : best)));
  }

  function mark(decision) {
    const value = latestOutcome(decision)?.value;
    const [across, top] = [percent(x(decision)), percent(y(value ?? 0))];
    return html`<g class=${value > 0 ? "gain" : value < 0 ? "loss" : "open"}>
      <title>
        ${minute(decision.known_at)}, ${value === undefined ? "open" : signed(value)}: ${excerpt(decision.text, 100)}
      </title>
      <line x1=${across} x2=${across} y1=${percent(y(0))} y2=${top} />
      <circle cx=${across} cy=${top} r=${decision === chosen ? 6 : decisions.length > 200 ? 1.5 : 3.5} />
    </g>`;
  }

  return html`
    <div class="chart">
      <svg
        role="img"
        aria-label="${count(decisions.length, "decision")}, whose outcomes sum to ${signed(sum)}"
        onClick=${chooseNearest}
      >
        ${up.ticks.map((tick) => {
          const at = percent(y(tick));
          return html`
            <line class=${tick ? "grid" : "zero"} x2="100%" y1=${at} y2=${at} />
            <text x="-8" y=${at}>${signed(tick)}</text>
          `;
        })}
        ${chosen && html`<line class="cursor" x1=${percent(x(chosen))} x2=${percent(x(chosen))} y2="100%" />`}
        <svg viewBox="0 0 1 1" preserveAspectRatio="none"><path class="sum" d="M0 ${y(0)} ${steps} H1" /></svg>
        ${decisions.map(mark)}
      </svg>
      <div class="axis" aria-hidden="true">
        ${across.ticks(5).map((time) => html`<span>${across.label(time)}</span>`)}
      </div>
    </div>
    <p class="legend">
      <span class="sum">running sum</span>
      <span class="dot gain">won</span>
      <span class="dot loss">lost</span>
      <span class="dot open">open or flat</span>
    </p>
  `;
}
