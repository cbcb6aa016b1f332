// Formats values for display. Every time is in UTC, so that two people who share a link see the same.
export const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const AGES = [
  [365.25 * DAY, "y"],
  [30.44 * DAY, "mo"],
  [DAY, "d"],
  [HOUR, "h"],
  [MINUTE, "min"],
];

export const iso = (time) => new Date(time).toISOString().replace(".000Z", "Z");
export const date = (time) => iso(time).slice(0, 10);
export const minute = (time) => iso(time).slice(0, 16).replace("T", " ");
export const second = (time) => iso(time).slice(0, 19).replace("T", " ");

/** Milliseconds for a time in a URL, or NaN. */
export const parseTime = (text) => Date.parse(/T[\d:.]+$/.test(text) ? `${text}Z` : text);

export function age(time, now) {
  const span = Date.parse(now) - Date.parse(time);
  const [length, unit] = AGES.find(([length]) => span >= length) ?? [];
  return unit ? `${Math.floor(span / length)} ${unit}` : "new";
}

export const number = (value, digits = 0) => value.toLocaleString("en", { maximumFractionDigits: digits });
export const count = (value, one, many = `${one}s`) => `${number(value)} ${value === 1 ? one : many}`;

// Four decimals, or three digits of a smaller value. A large one is never rounded to thousands.
const PRECISE = { maximumFractionDigits: 4, maximumSignificantDigits: 3, roundingPriority: "morePrecision" };
export const signed = (value, style = PRECISE) =>
  value.toLocaleString("en", { signDisplay: "exceptZero", ...style }).replace("-", "−");

export const capital = (text) => text[0].toUpperCase() + text.slice(1);
export const who = (agent) => `${agent.pool_id}/${agent.agent_id}`;
export const shortId = (id) => (id.length > 20 ? `…${id.slice(-8)}` : id);
export const excerpt = (text, length = 300) =>
  text.length > length ? `${text.slice(0, length).toWellFormed()}…` : text;

export function space({ visibility, pool_id, agent_id }) {
  if (visibility === "tenant") return "Tenant";
  return visibility === "pool" ? `Pool ${pool_id}` : `Private to ${pool_id}/${agent_id}`;
}
