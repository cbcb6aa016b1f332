// A dialog for each change to a memory. `onDone` gets the memory that the server answers with.
// A verdict is tied to `seenSeq`, the point in the ledger that the page showed when the dialog opened.
import { api } from "../../lib/api.js";
import { excerpt } from "../../lib/format.js";
import { memoryPath } from "../../lib/memories.js";
import { html } from "../../lib/ui.js";
import { FormDialog } from "../../parts/dialog.js";
import { Check, Input, Reason, Select } from "../../parts/fields.js";
import { announce } from "../../parts/notices.js";

const Cascade = () => html`<${Check} name="cascade" label="Also dispute the memories derived from it" />`;

function Change({ memory, seenSeq, verb, did, effect, danger, onDone, onStale, onClose, children }) {
  const isVerdict = ["Verify", "Reject"].includes(verb);

  async function submit({ cascade, ...fields }) {
    const body = { ...fields, cascade: cascade && true, ...(isVerdict && { seen_seq: seenSeq }) };
    let result;
    try {
      result = await api.post(memoryPath(memory.memory_id, verb.toLowerCase()), body);
    } catch (error) {
      if (!isVerdict || error.code !== "conflict") throw error;
      announce(`Not ${did.toLowerCase()}. ${error.message} The case has been reloaded.`);
      return onStale();
    }
    const isHeld =
      result.status === "pending" || (result.status === "disputed" && ["Retract", "Expire"].includes(verb));
    announce(isHeld ? "The change waits for a reviewer." : `${did}.`);
    onDone(result);
  }

  return html`<${FormDialog}
    title="${verb} this memory"
    verb=${verb}
    danger=${danger}
    onSubmit=${submit}
    onClose=${onClose}
  >
    <blockquote class="prose" dir="auto">${excerpt(memory.text)}</blockquote>
    <p class="quiet">${effect}</p>
    ${children}
  <//>`;
}

export const Verify = (props) =>
  html`<${Change}
    ...${props}
    verb="Verify"
    did="Verified"
    effect="It will be served as verified, under your name."
  >
    <${Reason} optional />
  <//>`;

const BARRED = "It and its copies stop being served, and a tombstone refuses its text from now on.";

export const Reject = (props) =>
  html`<${Change} ...${props} verb="Reject" did="Rejected" danger effect=${BARRED}>
    <${Reason} /><${Cascade} />
  <//>`;

export const Retract = (props) =>
  html`<${Change} ...${props} verb="Retract" did="Retracted" danger effect=${BARRED}>
    <${Reason} /><${Cascade} />
  <//>`;

export const Dispute = (props) =>
  html`<${Change}
    ...${props}
    verb="Dispute"
    did="Disputed"
    effect="It is still served, marked as disputed, until a reviewer decides."
  >
    <${Reason} hint="All its readers see this." />
  <//>`;

export const Expire = (props) =>
  html`<${Change}
    ...${props}
    verb="Expire"
    did="Expired"
    effect="It stops being served from now on. Its text may be stored again."
  >
    <${Reason} optional />
  <//>`;

export function Correct(props) {
  const { text, summary, payload, confidence } = props.memory;
  const drops = [summary, payload, confidence].some((value) => value !== null);
  const hint = drops && "A new text does not inherit the summary, payload or confidence.";
  return html`<${Change}
    ...${props}
    verb="Correct"
    did="Corrected"
    effect="The correction replaces it and its copies, and a tombstone refuses the old text."
  >
    <${Input}
      as="textarea"
      name="text"
      label="What is right"
      rows="4"
      dir="auto"
      required
      defaultValue=${text}
      hint=${hint}
    />
    <${Reason} />
    <${Cascade} />
  <//>`;
}

export function Share(props) {
  const { visibility, pool_id } = props.memory;
  const wider = [
    ["pool", `The pool ${pool_id}`],
    ["tenant", "The whole tenant"],
  ].filter(([name]) => name !== visibility);
  return html`<${Change}
    ...${props}
    verb="Share"
    did="Shared"
    effect="A copy goes to the wider space. Later corrections reach it."
  >
    <${Select} name="visibility" label="With" options=${wider} />
    <${Reason} optional />
  <//>`;
}
