// Forgetting cannot be undone, so the button waits for a preview of what would go.
import { api } from "../../lib/api.js";
import { count, excerpt, number, space } from "../../lib/format.js";
import { useLoad, usePaged } from "../../lib/loading.js";
import { byIds, memoryPath } from "../../lib/memories.js";
import { html, useState } from "../../lib/ui.js";
import { FormDialog } from "../../parts/dialog.js";
import { Check, Reason } from "../../parts/fields.js";
import { announce } from "../../parts/notices.js";
import { Loaded, More } from "../../parts/states.js";

const PAGE = 100;

export const ForgetMemory = ({ memory: { memory_id }, ...props }) =>
  html`<${Forget} ...${props} noun="memory" id=${memory_id} path=${memoryPath(memory_id, "forget")} />`;

export function Forget({ noun, id, path, onDone, onClose }) {
  const [cascade, setCascade] = useState(false);
  const [earlier, setEarlier] = useState(false);
  const options = { cascade, ...(earlier && { earlier_versions: true }) };
  const preview = useLoad((signal) => api.ask(path, { ...options, dry_run: true }, signal), [options]);

  async function submit({ reason }) {
    const { forgotten } = await api
      .post(path, { ...options, reason, preview_id: preview.data.preview_id })
      .catch((error) => {
        if (error.code !== "conflict") throw error;
        preview.reload();
        throw new Error("More would be erased than was listed. Check the new list, and confirm again.");
      });
    announce(`Erased ${count(forgotten.length, "memory", "memories")}.`);
    onDone(null);
  }

  return html`<${FormDialog}
    title="Forget this ${noun}"
    subject=${id}
    verb="Erase for good"
    danger
    disabled=${preview.busy || !preview.data}
    onSubmit=${submit}
    onClose=${onClose}
  >
    <p class="quiet">The content is erased at all times, past reads included. This cannot be undone.</p>
    <p class="banner">
      Forgetting refuses nothing: importing its file again, or an agent storing it again, brings it back. To refuse the
      ${" "}text, retract it first.
    </p>
    <${Loaded} from=${preview}>
      ${({ forgotten, descendants, earlier_versions }) => html`
        <${Affected} title="Will be erased" ids=${forgotten} />
        <${Affected} title="Derived from it, and left in place" ids=${descendants} />
        <${Affected} title="Earlier versions, still served in reads of the past" ids=${earlier_versions} />
      `}
    <//>
    <${Check}
      label="Also erase the memories derived from it"
      checked=${cascade}
      onChange=${({ target }) => setCascade(target.checked)}
    />
    ${
      noun === "memory" &&
      (earlier || preview.data?.earlier_versions.length > 0) &&
      html`<${Check}
        label="Erase its earlier versions too"
        checked=${earlier}
        onChange=${({ target }) => setEarlier(target.checked)}
      />`
    }
    <${Reason} optional hint="Kept for ever, so do not quote the content." />
  <//>`;
}

function Affected({ title, ids }) {
  async function fetchPage(cursor, signal) {
    const end = cursor + PAGE;
    const wanted = ids.slice(cursor ?? 0, end);
    const found = new Map((await byIds(wanted, {}, signal)).map((memory) => [memory.memory_id, memory]));
    return { rows: wanted.map((id) => [id, found.get(id)]), next_cursor: end < ids.length ? end : null };
  }

  const pages = usePaged(fetchPage, "rows", ids);
  if (!ids.length) return null;
  const item = ([id, memory]) =>
    memory
      ? html`<li><bdi>${excerpt(memory.text, 120)}</bdi> <span class="quiet">${space(memory)}</span></li>`
      : html`<li><code>${id}</code> <span class="quiet">In a run, or not yet known</span></li>`;
  return html`<div class="affected">
    <h3>${title}: ${number(ids.length)}</h3>
    <${Loaded} from=${pages}>
      ${({ rows }) => html`<ul aria-label=${title} tabindex="0">${rows.map(item)}</ul>`}
    <//>
    <${More} load=${pages.more} />
  </div>`;
}
