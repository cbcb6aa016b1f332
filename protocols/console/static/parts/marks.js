// Small labelled values.
import { pageOrPosition, passageLink } from "../lib/documents.js";
import { count, excerpt, minute, second, signed } from "../lib/format.js";
import { WITHDRAWN, latestOutcome, memoryLink } from "../lib/memories.js";
import { instrumentLink } from "../lib/router.js";
import { html } from "../lib/ui.js";

const TONES = {
  active: "plain",
  verified: "good",
  pending: "notice",
  disputed: "warn",
  corrected: "bad",
  retracted: "bad",
  rejected: "bad",
};

export const toneOf = (status) => TONES[status];

export const Badge = ({ tone = "plain", children }) => html`<span class="badge ${tone}">${children}</span>`;

export const Standing = ({ memory: { status, validity } }) => html`<span class="marks">
  <${Badge} tone=${toneOf(status)}>${status}<//>
  ${validity !== "current" && html`<${Badge} tone="outline">${validity}<//>`}
</span>`;

export const Tags = ({ of }) => of.map((tag) => html`<span class="tag">${tag}</span>`);

export const Time = ({ of, show = minute }) =>
  html`<time datetime=${of} title="${second(of)} UTC">${show(of)}</time>`;

export const Return = ({ value }) =>
  html`<span class="return ${value > 0 ? "gain" : value < 0 ? "loss" : ""}" title=${value}>${signed(value)}</span>`;

/** A decision's own result, or that of the decisions which cite a memory. */
export function TrackRecord({ memory }) {
  const { decisions, wins, losses, mean_value } = memory.track_record;
  const outcome = latestOutcome(memory);
  if (outcome) return html`<${Return} value=${outcome.value} />`;
  if (!decisions) return null;
  return html`<span title="Cited by ${count(decisions, "settled decision")}">
    <span class="quiet">${wins} won, ${losses} lost </span><${Return} value=${mean_value} />
  </span>`;
}

/** A passage opens in its document, unless it was withdrawn, when another text may stand in its place. */
export function MemoryLink({ memory, at }) {
  const isInPlace = memory.document && !WITHDRAWN.includes(memory.status);
  const href = isInPlace ? passageLink(memory.document, at) : memoryLink(memory.memory_id, at);
  return html`<a class="memory-link" dir="auto" href=${href}>${excerpt(memory.text)}</a>`;
}

export const Citation = ({ memory: { document: place }, at }) =>
  place && html`<a href=${passageLink(place, at)}><bdi>${place.title}</bdi>, ${pageOrPosition(place)}</a>`;

/** The companies that a memory is about, and then the symbols that it states and that name none of them. */
export function Companies({ memory: { instruments, symbols }, at, most = Infinity }) {
  const linked = instruments.flatMap(({ symbol, matched }) => [symbol, ...matched]);
  const company = ({ instrument_id, symbol }) =>
    html`<a class="tag" href=${instrumentLink(instrument_id, at)}>${symbol}</a>`;
  return html`
    ${instruments.slice(0, most).map(company)}
    <${Tags} of=${symbols.filter((symbol) => !linked.includes(symbol)).slice(0, most)} />
  `;
}
