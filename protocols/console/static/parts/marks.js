// Small labelled values.
import { count, excerpt, minute, second, signed } from "../lib/format.js";
import { latestOutcome, memoryLink } from "../lib/memories.js";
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

export const MemoryLink = ({ memory, at }) =>
  html`<a class="memory-link" dir="auto" href=${memoryLink(memory.memory_id, at)}>${excerpt(memory.text)}</a>`;
