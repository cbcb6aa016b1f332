// The dialog that describes a file, sends it, and shows its progress.
import { api } from "../../lib/api.js";
import { documentLink } from "../../lib/documents.js";
import { count, number } from "../../lib/format.js";
import { may, useMe } from "../../lib/me.js";
import { html, useRef, useState } from "../../lib/ui.js";
import { Dialog, FormDialog } from "../../parts/dialog.js";
import { Check, Input, Select } from "../../parts/fields.js";
import { HOW_TO_TYPE, readTime } from "../../parts/moment.js";
import { announce } from "../../parts/notices.js";

const MIB = 2 ** 20;
const LARGEST = 100 * MIB;

/** With `original`, the file is stored as an amendment of that document. */
export function Upload({ file, original, onStored, onClose }) {
  const me = useMe();
  const [progress, setProgress] = useState(null);
  const [noted, setNoted] = useState(null);
  const result = useRef();

  function open(stored) {
    const isAhead = stored.dated_by !== "now" && Date.parse(stored.known_at) > Date.now();
    onClose();
    location.hash = documentLink(stored.document_id, { as_of: isAhead ? stored.known_at : null });
  }

  async function submit({ known_at, symbols, allow_scanned, ...fields }) {
    const query = {
      ...fields,
      file_name: file.name,
      known_at: known_at && dateIn(known_at),
      symbols: symbols?.split(/[,;]/).map((symbol) => symbol.trim()),
      allow_scanned: allow_scanned && true,
      ...(original && {
        amends: original.document_id,
        pool_id: original.pool_id,
        agent_id: original.agent_id,
      }),
    };
    const bytes = await bytesOf(file);
    setProgress({});
    const stored = await api
      .upload("v1/documents", query, bytes, setProgress)
      .finally(() => setProgress(null));
    announce(outcomeOf(stored));
    onStored();
    result.current = stored;
  }

  function closed() {
    const stored = result.current;
    if (!stored) onClose();
    else if (stored.notes.length) setNoted(stored);
    else open(stored);
  }

  if (noted)
    return html`<${Dialog} title="Stored, with a note" onClose=${() => open(noted)}>
      ${noted.notes.map((note) => html`<p class="banner">${note}</p>`)}
      <div class="actions"><button type="button" class="primary" onClick=${() => open(noted)}>Open it</button></div>
    <//>`;

  const spaces = [
    ["private", original ? "Its author alone" : "Only me"],
    ["pool", `The pool ${(original ?? me).pool_id}`],
    ["tenant", "The whole tenant"],
  ];
  return html`<${FormDialog}
    title=${original ? "Amend this document" : "Add a document"}
    subject=${file.name}
    verb="Store"
    onSubmit=${submit}
    onClose=${closed}
  >
    <blockquote><bdi>${file.name}</bdi> <span class="quiet">${size(file.size)}</span></blockquote>
    ${original && html`<p class="quiet">From its own date, it replaces the whole of <bdi>${original.title}</bdi>.</p>`}
    <${Input}
      name="title"
      label="Title"
      placeholder="Default: the document's own"
      hint="Name the company, period and form, as in Acme 2023 10-K. Search reads them."
    />
    ${
      may(me, "backdate")
        ? html`<${Input}
          name="known_at"
          label="Became public (UTC)"
          placeholder="YYYY-MM-DD hh:mm"
          hint="No backtest sees it earlier. A date alone means that day's end. Default: its EDGAR header, or now."
        />`
        : html`<p class="quiet">It will be known from now. Only an ingester or an admin can give an earlier date.</p>`
    }
    <div class="pair">
      <${Input} name="symbols" label="Symbols" placeholder="ACME, BRK.B" defaultValue=${original?.symbols.join(", ")} />
      <${Select} name="visibility" label="Who can read it" options=${spaces} initial=${original?.visibility} />
    </div>
    ${/\.pdf$/i.test(file.name) && html`<${Check} name="allow_scanned" label="Allow scanned pages, which are left out" />`}
    ${progress && html`<${Progress} ...${progress} />`}
  <//>`;
}

function Progress({ done, total }) {
  const stage = !total
    ? "Sending and reading the file…"
    : done < total
      ? `Indexed ${number(done)} of ${count(total, "passage")}`
      : `Storing ${count(total, "passage")}…`;
  return html`<label class="progress">
    <span role="status">${stage}</span>
    ${total ? html`<progress key="known" max=${total} value=${done} />` : html`<progress key="unknown" />`}
  </label>`;
}

const size = (bytes) =>
  bytes < MIB ? `${number(Math.ceil(bytes / 1024))} KiB` : `${number(bytes / MIB, 1)} MiB`;

function dateIn(text) {
  const time = readTime(text, true);
  if (!time) throw new Error(`“${text}” is not a date. ${HOW_TO_TYPE}`);
  return time;
}

/** Both checks are made here, because fetch would report either fault as a server that did not answer. */
async function bytesOf(file) {
  if (file.size > LARGEST)
    throw new Error(`This file has ${size(file.size)}, and the limit is 100 MiB. Split it.`);
  return file.arrayBuffer().catch(() => {
    throw new Error(`${file.name} cannot be read. It is a folder, or it has changed since you chose it.`);
  });
}

function outcomeOf({ duplicate, status, passages }) {
  if (duplicate) return "It was already stored.";
  return `Stored ${count(passages, "passage")}.${status === "pending" ? " It waits for review." : ""}`;
}
