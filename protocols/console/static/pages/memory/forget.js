// Forgetting cannot be undone, so the button waits for a preview of what would go.
import { api } from "../../lib/api.js";
import { count, excerpt, number, space } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { byIds, memoryPath } from "../../lib/memories.js";
import { html, useState } from "../../lib/ui.js";
import { FormDialog } from "../../parts/dialog.js";
import { Check, Reason } from "../../parts/fields.js";
import { announce } from "../../parts/notices.js";
import { Loaded } from "../../parts/states.js";

const LISTED = 5;

export function Forget({ memory, onDone, onClose }) {
  const path = memoryPath(memory.memory_id, "forget");
  const [cascade, setCascade] = useState(false);
  const [earlier, setEarlier] = useState(false);
  const options = { cascade, earlier_versions: earlier };
  const preview = useLoad(
    async (signal) => {
      const reply = await api.post(path, { ...options, dry_run: true }, signal);
      const sample = async (ids) => ({
        total: ids.length,
        memories: await byIds(ids.slice(0, LISTED), {}, signal),
      });
      const lists = [reply.forgotten, reply.descendants, reply.earlier_versions];
      const [erased, derived, versions] = await Promise.all(lists.map(sample));
      return { id: reply.preview_id, erased, derived, versions };
    },
    [options],
  );

  async function submit({ reason }) {
    const { forgotten } = await api
      .post(path, { ...options, reason, preview_id: preview.data.id })
      .catch((error) => {
        if (error.code !== "conflict") throw error;
        preview.reload();
        throw new Error("More would be erased than was listed. Check the new list, and confirm again.");
      });
    announce(`Erased ${count(forgotten.length, "memory", "memories")}.`);
    onDone(null);
  }

  return html`<${FormDialog}
    title="Forget this memory"
    verb="Erase for good"
    danger
    disabled=${preview.busy || !preview.data}
    onSubmit=${submit}
    onClose=${onClose}
  >
    <p class="quiet">The content is erased at all times, past reads included. This cannot be undone.</p>
    <${Loaded} from=${preview}>
      ${({ erased, derived, versions }) => html`
        <${Affected} title="Will be erased" ...${erased} />
        <${Affected} title="Derived from it, and left in place" ...${derived} />
        <${Affected} title="Earlier versions, still served in reads of the past" ...${versions} />
      `}
    <//>
    <${Check}
      label="Also erase the memories derived from it"
      checked=${cascade}
      onChange=${({ target }) => setCascade(target.checked)}
    />
    ${
      (earlier || preview.data?.versions.total > 0) &&
      html`<${Check}
        label="Erase its earlier versions too"
        checked=${earlier}
        onChange=${({ target }) => setEarlier(target.checked)}
      />`
    }
    <${Reason} optional hint="Kept for ever, so do not quote the content." />
  <//>`;
}

function Affected({ title, total, memories }) {
  if (!total) return null;
  return html`<div class="affected">
    <h3>${title}: ${number(total)}</h3>
    <ul aria-label=${title}>
      ${memories.map(
        (memory) => html`<li>
          <bdi>${excerpt(memory.text, 120)}</bdi> <span class="quiet">${space(memory)}</span>
        </li>`,
      )}
      ${total > memories.length && html`<li class="quiet">and ${number(total - memories.length)} more</li>`}
    </ul>
  </div>`;
}
