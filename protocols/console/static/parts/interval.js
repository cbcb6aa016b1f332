// An estimate with its interval, in figures and drawn against zero.
import { signed } from "../lib/format.js";
import { percent } from "../lib/scales.js";
import { html } from "../lib/ui.js";

/** How far the drawings of one table must reach on each side of zero, so that they share a scale. */
export const reachOf = (estimates) =>
  Math.max(...estimates.flatMap(({ value, low, high }) => [value, low, high]).map(Math.abs)) || 1;

/** `reason` says why there is no interval. */
export function Interval({ value, low, high, reason, reach }) {
  if (low === null) return html`<span class="quiet no-interval">${reason}</span>`;
  const x = (at) => percent(0.5 + (0.46 * at) / reach);
  return html`<span class="interval ${low > 0 ? "gain" : high < 0 ? "loss" : ""}">
    <svg aria-hidden="true">
      <line class="zero" x1="50%" x2="50%" y2="100%" />
      <line x1=${x(low)} x2=${x(high)} y1="50%" y2="50%" />
      <circle cx=${x(value)} cy="50%" r="3.5" />
    </svg>
    <span>${signed(low)} to ${signed(high)}</span>
  </span>`;
}
