// The changes that this visitor may make to a memory.
import { actsFor, may, mayJudge, useMe } from "../../lib/me.js";
import { WAITING, WITHDRAWN, isWaitingCorrection, memoryLink } from "../../lib/memories.js";
import { go } from "../../lib/router.js";
import { html, useState } from "../../lib/ui.js";
import { Correct, Dispute, Expire, Reject, Retract, Share, Verify } from "./changes.js";
import { ForgetMemory } from "./forget.js";

export function Actions({ memory, onChanged }) {
  const me = useMe();
  const [open, setOpen] = useState(null);
  const stands = !WITHDRAWN.includes(memory.status);
  const isServed = stands && memory.status !== "pending";
  const mayChange = stands && (may(me, "judge") || actsFor(me, memory));
  const offered = [
    ["Verify", Verify, stands && memory.status !== "verified" && mayJudge(me, memory)],
    ["Reject", Reject, WAITING.includes(memory.status) && mayJudge(me, memory)],
    ["Correct", Correct, mayChange && !isWaitingCorrection(memory)],
    ["Share", Share, isServed && memory.visibility !== "tenant" && actsFor(me, memory)],
    ["Dispute", Dispute, isServed],
    ["Expire", Expire, mayChange && memory.validity !== "expired"],
    ["Retract", Retract, mayChange],
    ["Forget", ForgetMemory, may(me, "administer")],
  ].filter(([, , isAllowed]) => isAllowed);

  function done(result) {
    if (!result) go("memories");
    else if (result.memory_id !== memory.memory_id) location.hash = memoryLink(result.memory_id);
    else onChanged();
  }

  return html`
    ${offered.map(
      ([label, dialog]) =>
        html`<button
          key=${label}
          type="button"
          class=${dialog === ForgetMemory ? "wary" : ""}
          onClick=${() => setOpen({ dialog, seenSeq: memory.basis.as_of_seq })}
        >
          ${label}
        </button>`,
    )}
    ${
      open &&
      html`<${open.dialog}
        memory=${memory}
        seenSeq=${open.seenSeq}
        onDone=${done}
        onStale=${onChanged}
        onClose=${() => setOpen(null)}
      />`
    }
  `;
}
