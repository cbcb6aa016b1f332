import { excerpt, number, who } from "../../lib/format.js";
import { useGet, usePages } from "../../lib/loading.js";
import { runLink } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { Badge, Time } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";

export function asked({ request }) {
  if (!request) return "Erased with a forgotten memory";
  if (request.instrument_id) return `The dossier of ${request.instrument_id}`;
  return excerpt(request.query ?? (request.document_id ? "To read a document" : ""));
}

export const NO_RECEIPT = "Listing memories, or reading one by its id, leaves no receipt.";

export const Audience = ({ memory, at }) => html`<${Card} title="Who was shown it" about=${NO_RECEIPT}>
  <${Receipts} label="Receipts" memory=${memory} at=${at} />
<//>`;

/** One row for each agent and question, with its latest receipt. Those after `asOf` are kept apart. */
function grouped(receipts, asOf) {
  const groups = new Map();
  for (const receipt of receipts) {
    const isLater = Boolean(asOf) && Date.parse(receipt.shown_at) > Date.parse(asOf);
    const key = JSON.stringify([receipt.run_id, receipt.pool_id, receipt.agent_id, asked(receipt), isLater]);
    if (!groups.has(key)) groups.set(key, { ...receipt, isLater, times: 0 });
    groups.get(key).times++;
  }
  return [...groups.values()].sort((a, b) => a.isLater - b.isLater);
}

export function Receipts({ label, memory: { memory_id, basis }, at }) {
  const where = at.run_id ? { run_id: at.run_id } : { include_runs: true };
  const pages = usePages("v1/receipts", "receipts", { memory_id, ...where, limit: 100 });
  const rank = ({ memory_ids }) =>
    memory_ids.includes(memory_id)
      ? `${memory_ids.indexOf(memory_id) + 1} of ${memory_ids.length}`
      : "as a copy";
  const columns = [
    ["Shown to", (group) => html`${who(group)}${group.run_id && html`<${InRun} id=${group.run_id} />`}`],
    ["Asked", asked, "wide"],
    ["Times", (group) => number(group.times) + (pages.data.next_cursor ? " or more" : ""), "figure"],
    ["Rank", rank, "figure"],
    [
      "Last shown",
      (group) =>
        html`<${Time} of=${group.shown_at} /> ${group.isLater && html`<${Badge} tone="outline">later<//>`}`,
    ],
  ];
  const nobody = `No search or context on record has shown it, ${at.run_id ? "in this run" : "live or in a run"}.`;
  return html`<${Loaded} from=${pages}>
    ${({ receipts }) =>
      html`<${Table}
        label=${label}
        columns=${columns}
        rows=${grouped(receipts, at.as_of && basis.as_of)}
        id=${(group) => group.receipt_id}
        more=${pages.more}
        empty=${html`<${Empty}>${nobody}<//>`}
      />`}
  <//>`;
}

function InRun({ id }) {
  const name = useGet(`v1/runs/${id}`).data?.name;
  return html`<div class="byline"><a class="clipped" href=${runLink(id)}>in the run ${name}</a></div>`;
}
