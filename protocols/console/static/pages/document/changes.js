// A dialog for each change to a whole document. A verdict is tied to `seenSeq`, as for a memory.
import { api } from "../../lib/api.js";
import { documentPath } from "../../lib/documents.js";
import { html } from "../../lib/ui.js";
import { FormDialog, UNFINISHED } from "../../parts/dialog.js";
import { Reason } from "../../parts/fields.js";
import { announce } from "../../parts/notices.js";
import { Cascade, WiderSpace } from "../memory/changes.js";

const WAITS = "The change waits for a reviewer.";

/** `said(result)` words what was done. */
function Change({
  document,
  verb,
  said,
  effect,
  danger,
  isVerdict,
  seenSeq,
  onDone,
  onStale,
  onClose,
  children,
}) {
  async function submit({ cascade, ...fields }) {
    const body = { ...fields, cascade: cascade && true, ...(isVerdict && { seen_seq: seenSeq }) };
    try {
      announce(said(await api.post(documentPath(document.document_id, verb.toLowerCase()), body)));
    } catch (error) {
      if (!isVerdict || error.code !== "conflict") throw error;
      announce("No verdict was given: the document has changed since you read it. It has been reloaded.");
      onStale();
      return UNFINISHED;
    }
    onDone();
  }

  return html`<${FormDialog}
    title="${verb} this document"
    subject=${document.document_id}
    verb=${verb}
    danger=${danger}
    onSubmit=${submit}
    onClose=${onClose}
  >
    <blockquote dir="auto">${document.title}</blockquote>
    <p class="quiet">${effect}</p>
    ${children}
  <//>`;
}

const BARRED =
  "Every passage and copy stops being served, and the document is refused from now on, under any title.";

export const VerifyDocument = (props) => html`<${Change}
  ...${props}
  verb="Verify"
  isVerdict
  said=${({ status }) => (status === "verified" ? "Verified." : `The verdict is recorded. The document is ${status}.`)}
  effect="The passages that are pending or, if none is, all of them will be served as verified, under your name."
>
  <${Reason} optional />
<//>`;

export const RejectDocument = (props) => html`<${Change}
  ...${props}
  verb="Reject"
  isVerdict
  danger
  said=${({ status }) => (status === "rejected" ? "Rejected." : "The share was turned down.")}
  effect="${BARRED} If a share of it waits for review, only that share is turned down."
>
  <${Reason} /><${Cascade} />
<//>`;

export const RetractDocument = (props) => html`<${Change}
  ...${props}
  verb="Retract"
  danger
  said=${({ status }) => (status === "retracted" ? "Retracted." : WAITS)}
  effect=${BARRED}
>
  <${Reason} /><${Cascade} />
<//>`;

export const ShareDocument = (props) => html`<${Change}
  ...${props}
  verb="Share"
  said=${({ visibility }) => (visibility === props.document.visibility ? WAITS : "Shared.")}
  effect="A copy of every passage goes to the wider space."
>
  <${WiderSpace} than=${props.document} /><${Reason} optional />
<//>`;
