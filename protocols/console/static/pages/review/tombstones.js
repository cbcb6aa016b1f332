import { api } from "../../lib/api.js";
import { excerpt, space, who } from "../../lib/format.js";
import { useLoad, usePages } from "../../lib/loading.js";
import { byIds } from "../../lib/memories.js";
import { adjust } from "../../lib/router.js";
import { html, useState } from "../../lib/ui.js";
import { FormDialog } from "../../parts/dialog.js";
import { Check, Reason } from "../../parts/fields.js";
import { Card } from "../../parts/layout.js";
import { Badge, MemoryLink, Time } from "../../parts/marks.js";
import { announce } from "../../parts/notices.js";
import { Empty, Loaded, Problem } from "../../parts/states.js";
import { Table } from "../../parts/table.js";

export function Tombstones({ params, waiting }) {
  const include_lifted = Boolean(params.lifted);
  const pages = usePages("v1/tombstones", "tombstones", { include_lifted, limit: 50 }, waiting.version);
  const ids = pages.data?.tombstones.map((tombstone) => tombstone.memory_id) ?? [];
  const texts = useLoad((signal) => byIds(ids, {}, signal), [ids, waiting.version]);
  const [lifting, setLifting] = useState(null);
  const memoryOf = (tombstone) => texts.data?.find((memory) => memory.memory_id === tombstone.memory_id);

  async function lift(fields) {
    await api.post(api.path`v1/tombstones/${lifting.tombstone_id}/lift`, fields);
    announce("Lifted. The text may be stored again.");
    waiting.reload();
  }

  const text = (memory) =>
    memory
      ? html`<${MemoryLink} memory=${memory} />`
      : html`<span class="quiet">${texts.busy || texts.error ? "…" : "Forgotten"}</span>`;
  const columns = [
    ["Refused text", (tombstone) => text(memoryOf(tombstone)), "wide"],
    ["Cause", (tombstone) => html`<${Badge} tone="bad">${tombstone.cause}<//>`],
    ["Space", space],
    ["Left by", (tombstone) => who(tombstone.left_by)],
    ["When", (tombstone) => html`<${Time} of=${tombstone.known_at} />`],
    [
      "",
      (tombstone) =>
        tombstone.lifted_at
          ? html`<span class="quiet">Lifted <${Time} of=${tombstone.lifted_at} /></span>`
          : html`<button type="button" onClick=${() => setLifting(tombstone)}>Lift</button>`,
    ],
  ];
  const toggle = ({ target }) => adjust({ lifted: target.checked ? "yes" : "" });
  const empty = html`<${Empty} title="No tombstones">Correcting, retracting or rejecting a memory leaves one.<//>`;
  return html`<${Card}
    title="Tombstones"
    about="Each refuses the text of a withdrawn memory, until it is lifted."
    actions=${html`<${Check} label="Show lifted" checked=${include_lifted} onChange=${toggle} />`}
  >
    <${Problem} error=${texts.error} retry=${texts.reload} />
    <${Loaded} from=${pages}>
      ${({ tombstones }) =>
        html`<${Table}
          label="Tombstones"
          columns=${columns}
          rows=${tombstones}
          id=${(tombstone) => tombstone.tombstone_id}
          more=${pages.more}
          empty=${empty}
        />`}
    <//>
    ${
      lifting &&
      html`<${FormDialog}
        title="Lift this tombstone"
        verb="Lift"
        onSubmit=${lift}
        onClose=${() => setLifting(null)}
      >
        ${
          memoryOf(lifting) &&
          html`<blockquote class="prose" dir="auto">${excerpt(memoryOf(lifting).text)}</blockquote>`
        }
        <p class="quiet">Agents may then store this text again. The memory itself stays ${lifting.cause}.</p>
        <${Reason} optional hint="Kept in the ledger." />
      <//>`
    }
  <//>`;
}
