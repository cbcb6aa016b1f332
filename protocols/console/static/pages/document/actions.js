// The changes that this visitor may make to a whole document.
import { documentPath } from "../../lib/documents.js";
import { actsFor, may, mayJudge, useMe } from "../../lib/me.js";
import { WITHDRAWN } from "../../lib/memories.js";
import { go } from "../../lib/router.js";
import { html, useState } from "../../lib/ui.js";
import { FileButton } from "../documents/drop-zone.js";
import { Upload } from "../documents/upload.js";
import { Forget } from "../memory/forget.js";
import { RejectDocument, RetractDocument, ShareDocument, VerifyDocument } from "./changes.js";

const ForgetDocument = ({ document: { document_id }, onClose }) => html`<${Forget}
  noun="document"
  id=${document_id}
  path=${documentPath(document_id, "forget")}
  onDone=${() => go("documents")}
  onClose=${onClose}
/>`;

export function DocumentActions({ document, onChanged }) {
  const me = useMe();
  const [open, setOpen] = useState(null);
  const [file, setFile] = useState(null);
  const stands = !WITHDRAWN.includes(document.status);
  const isOwn = stands && document.status !== "pending" && actsFor(me, document);
  const offered = [
    ["Verify", VerifyDocument, stands && document.status !== "verified" && mayJudge(me, document)],
    ["Reject", RejectDocument, stands && mayJudge(me, document)],
    ["Share", ShareDocument, isOwn && document.visibility !== "tenant"],
    ["Retract", RetractDocument, stands && (may(me, "judge") || actsFor(me, document))],
    ["Forget", ForgetDocument, may(me, "administer")],
  ].filter(([, , isAllowed]) => isAllowed);

  return html`
    ${isOwn && html`<${FileButton} label="Amend" onFiles=${([file]) => setFile(file)} />`}
    ${offered.map(
      ([label, dialog]) => html`<button
        key=${label}
        type="button"
        class=${dialog === ForgetDocument ? "wary" : ""}
        onClick=${() => setOpen({ dialog, seenSeq: document.basis.as_of_seq })}
      >
        ${label}
      </button>`,
    )}
    ${file && html`<${Upload} file=${file} original=${document} onStored=${onChanged} onClose=${() => setFile(null)} />`}
    ${
      open &&
      html`<${open.dialog}
        document=${document}
        seenSeq=${open.seenSeq}
        onDone=${onChanged}
        onStale=${onChanged}
        onClose=${() => setOpen(null)}
      />`
    }
  `;
}
