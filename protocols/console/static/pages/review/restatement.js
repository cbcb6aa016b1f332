// A memory that says again what a withdrawn one said.
import { api } from "../../lib/api.js";
import { capital, who } from "../../lib/format.js";
import { WITHDRAWN, byIds, historyOf, memoryPath } from "../../lib/memories.js";
import { html } from "../../lib/ui.js";
import { MemoryLink, Time } from "../../parts/marks.js";
import { announce } from "../../parts/notices.js";

/** The two answers to a restatement. Each is one key, with its reason ready. */
export const ANSWERS = [
  {
    key: "y",
    label: "Same claim",
    verb: "reject",
    did: "Rejected",
    reason: "It restates a withdrawn memory.",
  },
  {
    key: "n",
    label: "Different claim",
    verb: "verify",
    did: "Verified",
    reason: "It is not the withdrawn claim.",
  },
];

/**
 * The withdrawn memory that this one restates, with the event that withdrew it and its correction. Or null.
 * Other disputes name a memory too, but that is an earlier version or copy, or a source that was withdrawn afterwards.
 */
export async function restatedBy({ seq, copy_of, corrects }, events, signal) {
  const causes = events
    .filter((event) => event.type === "memory.disputed")
    .map((event) => event.other_memory_id)
    .filter((id) => id !== copy_of && id !== corrects);
  for (const other of await byIds(causes, {}, signal)) {
    const { events } = await historyOf(other.memory_id, {}, signal);
    const withdrawal = events.find((event) => WITHDRAWN.includes(event.status));
    if (!withdrawal || withdrawal.seq > seq) continue;
    const [correction] = await byIds([other.corrected_by], {}, signal);
    return { other, withdrawal, correction };
  }
  return null;
}

export const Withdrawal = ({
  withdrawal: { status, actor, known_at, reason },
  correction,
}) => html`<blockquote>
  <p class="quiet">${capital(status)} by ${who(actor)} · <${Time} of=${known_at} /></p>
  ${reason && html`<p class="prose" dir="auto">${reason}</p>`}
  ${correction && html`<p class="quiet">What is right</p><${MemoryLink} memory=${correction} />`}
</blockquote>`;

/** Whether the verdict was given. */
export async function settle({ memory_id }, { verb, did, reason }, seen_seq) {
  try {
    await api.post(memoryPath(memory_id, verb), { reason, seen_seq });
    announce(`${did}.`);
    return true;
  } catch (error) {
    announce(`Not ${did.toLowerCase()}. ${error.message}`);
    return false;
  }
}
