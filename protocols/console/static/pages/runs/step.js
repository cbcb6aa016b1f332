// What an agent had been shown before a decision, or what all were shown at one step of a run.
import { api } from "../../lib/api.js";
import { count, excerpt, iso, minute, parseTime, who } from "../../lib/format.js";
import { useLoad, usePaged } from "../../lib/loading.js";
import { may, useMe } from "../../lib/me.js";
import { byIds, memoryPath } from "../../lib/memories.js";
import { adjust } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { Badge, MemoryLink } from "../../parts/marks.js";
import { Moment } from "../../parts/moment.js";
import { Empty, Loaded, More } from "../../parts/states.js";
import { NO_RECEIPT, asked } from "../memory/audience.js";

const PAGE = 50;

export function Step({ run: { run_id, clock }, decisionId, time }) {
  async function load(signal) {
    if (!decisionId) return {};
    const decision = await api.get(memoryPath(decisionId), { run_id }, signal);
    return { decision, cited: await byIds(decision.derived_from, { run_id }, signal) };
  }

  const loading = useLoad(load, [decisionId]);
  const mayAudit = may(useMe(), "audit");
  const at = loading.data?.decision?.known_at ?? (parseTime(time) ? time : clock);
  const moveTo = (at) => adjust({ at, decision: "" }, { replace: true });
  return html`<${Card}
    title="What was shown"
    about=${NO_RECEIPT}
    actions=${mayAudit && html`<${Moment} label="Step (UTC)" late time=${at} onTime=${moveTo} />`}
  >
    <${Loaded} from=${loading}>
      ${({ decision, cited }) => html`
        ${decision && html`<${Decision} decision=${decision} cited=${cited} runId=${run_id} />`}
        ${
          mayAudit
            ? html`<${Receipts} key=${decision?.memory_id} runId=${run_id} decision=${decision} at=${at} />`
            : html`<${Empty}>Receipts are for reviewers and admins.<//>`
        }
      `}
    <//>
  <//>`;
}

function Decision({ decision, cited, runId }) {
  const earlier = decision.corrects ?? decision.copy_of;
  const at = { run_id: runId, as_of: decision.known_at };
  return html`<div class="inset grounds">
    <p>Before <strong>${who(decision)}</strong> decided: <bdi>${excerpt(decision.text, 120)}</bdi></p>
    ${
      earlier &&
      html`<p class="quiet">
        This is a ${decision.corrects ? "correction" : "copy"}.${" "}
        <button type="button" class="plain" onClick=${() => adjust({ decision: earlier })}>Go to its original</button>
      </p>`
    }
    <h3>${cited.length ? "It cites" : "It cites nothing"}</h3>
    <ul class="listed" aria-label="Cited">
      ${cited.map((memory) => html`<li><${MemoryLink} memory=${memory} at=${at} /></li>`)}
    </ul>
  </div>`;
}

function Receipts({ runId: run_id, decision, at }) {
  // The service orders receipts against writes. The clock cannot: much may happen while it stands still.
  const query = decision
    ? { before_memory_id: decision.memory_id }
    : { shown_before: iso(parseTime(at) + 1) };

  async function fetchPage(cursor, signal) {
    const page = await api.get("v1/receipts", { run_id, ...query, limit: PAGE, cursor }, signal);
    const memories = await byIds(
      page.receipts.flatMap((receipt) => receipt.memory_ids),
      { run_id },
      signal,
    );
    const found = new Map(memories.map((memory) => [memory.memory_id, memory]));
    const withMemories = (receipt) => ({
      ...receipt,
      shown: receipt.memory_ids.flatMap((id) => found.get(id) ?? []),
    });
    return { ...page, receipts: page.receipts.map(withMemories) };
  }

  const pages = usePaged(fetchPage, "receipts", [run_id, query]);
  const told = (receipt) =>
    html`<${Receipt} key=${receipt.receipt_id} receipt=${receipt} runId=${run_id} decision=${decision} />`;

  function list({ receipts, next_cursor }) {
    if (!receipts.length) return html`<${Empty}>No search or context is on record before then.<//>`;
    const latest = receipts.filter((receipt) => receipt.shown_at === receipts[0].shown_at);
    const earlier = receipts.slice(latest.length);
    const rest = html`
      ${next_cursor && html`<p class="inset quiet">These are the latest ${receipts.length}. There are earlier ones.</p>`}
      <${More} load=${pages.more} />
    `;
    return html`
      <ul class="rows" aria-label="Shown">${latest.map(told)}</ul>
      ${
        earlier.length
          ? html`<details class="earlier">
            <summary>At earlier steps: ${earlier.length}${next_cursor && " and more"}</summary>
            <ul class="rows" aria-label="Shown earlier">${earlier.map(told)}</ul>
            ${rest}
          </details>`
          : rest
      }
    `;
  }

  return html`<${Loaded} from=${pages}>${list}<//>`;
}

function Receipt({ receipt, runId, decision }) {
  const gone = receipt.memory_ids.length - receipt.shown.length;
  return html`<li>
    <p><strong dir="auto">${asked(receipt)}</strong></p>
    <p class="byline">
      ${who(receipt)} · ${receipt.operation} · ${minute(receipt.shown_at)}
      ${receipt.run_id !== runId && " · before the fork"}
    </p>
    <ol class="listed">
      ${receipt.shown.map(
        (memory) => html`<li>
          <${MemoryLink} memory=${memory} at=${{ run_id: runId, as_of: receipt.basis.as_of }} />
          ${decision?.derived_from.includes(memory.memory_id) && html`<${Badge} tone="notice">cited<//>`}
        </li>`,
      )}
    </ol>
    ${gone > 0 && html`<p class="quiet">Also ${count(gone, "memory", "memories")} that can no longer be read here.</p>`}
    ${!receipt.memory_ids.length && html`<p class="quiet">Nothing was found.</p>`}
  </li>`;
}
