// Maps values to positions on a chart, where 0 is one edge and 1 the other.
import { DAY, HOUR, MINUTE, SECOND, date, minute, second } from "./format.js";

const LEAST_STEPS = 20;

export const percent = (share) => `${100 * share}%`;

/** Covers `first` to `last` in whole steps of the coarsest unit that fits, with room on both sides. */
export function timeScale(first, last) {
  const step = [DAY, HOUR, MINUTE].find((unit) => last - first >= LEAST_STEPS * unit) ?? SECOND;
  const start = Math.floor((first - 1) / step) * step;
  // Labels show whole seconds, so over a short span the quarters must fall on them.
  const unit = step === SECOND ? 4 * SECOND : step;
  const end = start + Math.ceil((last + 1 - start) / unit) * unit;
  const withSeconds = (time) => second(time).slice(time === start || date(time) !== date(start) ? 0 : 11);
  return {
    start,
    end,
    step,
    place: (time) => (time - start) / (end - start),
    clamp: (time) => Math.min(end, Math.max(start, time)),
    ticks: (count) =>
      Array.from({ length: count }, (_, index) => start + ((end - start) * index) / (count - 1)),
    label: end - start >= 5 * DAY ? date : step === SECOND ? withSeconds : minute,
  };
}

/** Covers the values and zero, between round ticks. */
export function valueScale(values) {
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const rough = (most - least || 1) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const low = Math.floor(least / step);
  const high = Math.max(Math.ceil(most / step), low + 1);
  return {
    place: (value) => (value / step - low) / (high - low),
    ticks: Array.from({ length: high - low + 1 }, (_, index) => (low + index) * step),
  };
}
