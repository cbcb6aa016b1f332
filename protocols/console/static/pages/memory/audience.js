import { excerpt, who } from "../../lib/format.js";
import { usePages } from "../../lib/loading.js";
import { html } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { Time } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";

export const asked = ({ request }) =>
  request ? excerpt(request.query ?? "") : "Erased with a forgotten memory";

export function Audience({ memory: { memory_id }, at }) {
  const pages = usePages("v1/receipts", "receipts", { memory_id, run_id: at.run_id, limit: 10 });
  const rank = ({ memory_ids }) =>
    memory_ids.includes(memory_id)
      ? `${memory_ids.indexOf(memory_id) + 1} of ${memory_ids.length}`
      : "as a copy";
  const columns = [
    ["Agent", who],
    ["Asked", asked, "wide"],
    ["Rank", rank, "figure"],
    ["When", (receipt) => html`<${Time} of=${receipt.shown_at} />`],
  ];
  const empty = html`<${Empty}>No search or context has shown it to anyone.<//>`;
  return html`<${Card} title="Who was shown it">
    <${Loaded} from=${pages}>
      ${({ receipts }) =>
        html`<${Table}
          label="Receipts"
          columns=${columns}
          rows=${receipts}
          id=${(receipt) => receipt.receipt_id}
          more=${pages.more}
          empty=${empty}
        />`}
    <//>
  <//>`;
}
