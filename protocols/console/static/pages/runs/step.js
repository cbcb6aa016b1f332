// What agents were shown at one step of a run, read again at each receipt's own basis.
import { api } from "../../lib/api.js";
import { excerpt, iso, minute, parseTime, who } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { may, useMe } from "../../lib/me.js";
import { byIds } from "../../lib/memories.js";
import { adjust } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Moment } from "../../parts/fields.js";
import { Card } from "../../parts/layout.js";
import { Badge, MemoryLink } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { asked } from "../memory/audience.js";

const MOST_RECEIPTS = 20;

export function Step({ run, decision, time }) {
  if (!may(useMe(), "audit")) {
    return html`<${Card} title="What was shown"><${Empty}>Receipts are for reviewers and admins.<//><//>`;
  }
  const at = decision?.known_at ?? (parseTime(time) ? time : run.clock);
  const moveTo = (at) => adjust({ at, decision: "" }, { replace: true });
  return html`<${Card}
    title="What was shown"
    actions=${html`<${Moment} label="Step (UTC)" time=${at} onTime=${moveTo} />`}
  >
    ${
      decision &&
      html`<p class="inset quiet">Before ${who(decision)} decided: <bdi>${excerpt(decision.text, 120)}</bdi></p>`
    }
    <${Receipts} run=${run} decision=${decision} at=${at} />
  <//>`;
}

function Receipts({ run: { run_id }, decision, at }) {
  const query = {
    run_id,
    pool_id: decision?.pool_id,
    agent_id: decision?.agent_id,
    shown_before: iso(parseTime(at) + 1),
    limit: MOST_RECEIPTS,
  };
  const step = useLoad(async (signal) => {
    const { receipts } = await api.get("v1/receipts", query, signal);
    const latest = receipts.filter((receipt) => receipt.shown_at === receipts[0].shown_at);
    return Promise.all(
      latest.map(async (receipt) => ({
        receipt,
        shown: await byIds(receipt.memory_ids, receipt.basis, signal),
      })),
    );
  }, query);

  const told = ({ receipt, shown }) => html`<li>
    <p><strong dir="auto">${asked(receipt)}</strong></p>
    <p class="byline">${who(receipt)} · ${receipt.operation} · ${minute(receipt.shown_at)}</p>
    <ol class="listed">
      ${shown.map(
        (memory) => html`<li>
          <${MemoryLink} memory=${memory} at=${{ run_id, as_of: receipt.basis.as_of }} />
          ${decision?.derived_from.includes(memory.memory_id) && html`<${Badge} tone="notice">cited<//>`}
        </li>`,
      )}
    </ol>
    ${!shown.length && html`<p class="quiet">Nothing was found.</p>`}
  </li>`;
  return html`<${Loaded} from=${step}>
    ${(found) =>
      found.length
        ? html`<ul class="rows">${found.map(told)}</ul>`
        : html`<${Empty}>No search or context had been made by then.<//>`}
  <//>`;
}
