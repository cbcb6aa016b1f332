// A dialog for each change to a memory. `onDone` gets the memory that the server answers with.
// A change is tied to `seenSeq`, the point in the ledger that the page showed when the dialog opened.
import { api } from "../../lib/api.js";
import { count, excerpt, space } from "../../lib/format.js";
import { may, useMe } from "../../lib/me.js";
import { historyOf, isWaitingCorrection, isWaitingShare, memoryPath } from "../../lib/memories.js";
import { html, useRef } from "../../lib/ui.js";
import { FormDialog, UNFINISHED } from "../../parts/dialog.js";
import { Check, Input, Reason, Select } from "../../parts/fields.js";
import { announce } from "../../parts/notices.js";

const VERDICTS = ["Verify", "Reject"];
const WITHDRAWALS = ["Correct", "Retract", "Expire"];

export const Cascade = () =>
  html`<${Check} name="cascade" label="Also dispute the memories derived from it" />`;

const isPending = (result) => result.status === "pending";

/** `isHeld(result)` tells whether the change waits for a reviewer. A verdict also goes to the memory's `twins`. */
function Change(props) {
  const { memory, twins = [], seenSeq, verb, did, effect, danger, isHeld, onDone, onStale, onClose } = props;
  const isVerdict = VERDICTS.includes(verb);
  const mayBeHeld = !may(useMe(), "judge") && WITHDRAWALS.includes(verb);
  const answers = useRef(new Map()).current; // So that a second try sends only what the first did not.
  const quotation = useRef();

  async function send({ memory_id }, body) {
    if (!answers.has(memory_id))
      answers.set(memory_id, await api.post(memoryPath(memory_id, verb.toLowerCase()), body));
    return answers.get(memory_id);
  }

  async function submit({ cascade, ...fields }) {
    const body = { ...fields, cascade: cascade && true, ...(isVerdict && { seen_seq: seenSeq }) };
    let result;
    try {
      if (WITHDRAWALS.includes(verb)) await refuseIfChanged(memory, seenSeq);
      result = await send(memory, body);
      for (const twin of isVerdict ? twins : []) await send(twin, body).catch(unlessStale);
    } catch (error) {
      unlessStale(error);
      announce(`Not ${did.toLowerCase()}. ${error.message} The case has been reloaded.`);
      onStale();
      return UNFINISHED;
    }
    if (isHeld?.(result)) announce("The change waits for a reviewer.");
    else if (result.duplicate) announce("It was already there.");
    else if (isVerdict && twins.length) announce(`${did} ${answers.size} of ${twins.length + 1}.`);
    else announce(`${did}.`);
    if (quotation.current) onDone(result, [...answers.keys()]);
  }

  function unlessStale(error) {
    if (error.field !== "seen_seq" && !(isVerdict && error.code === "conflict")) throw error;
  }

  const others = count(twins.length, "other memory", "other memories");
  return html`<${FormDialog}
    title="${verb} this memory"
    subject=${memory.memory_id}
    verb=${verb}
    danger=${danger}
    onSubmit=${submit}
    onClose=${onClose}
  >
    <blockquote class="prose" dir="auto" ref=${quotation}>${excerpt(memory.text)}</blockquote>
    <p class="quiet">
      ${effect}${mayBeHeld && " If a person has verified it, the change may wait for a reviewer."}
      ${twins.length > 0 && ` ${others} with this text will ${isVerdict ? "get the same verdict" : "still wait"}.`}
    </p>
    ${props.children}
  <//>`;
}

/** Only verdicts take `seen_seq`, so for other changes the console looks for itself. */
async function refuseIfChanged({ memory_id }, seenSeq) {
  const { events } = await historyOf(memory_id, {});
  const change = events.findLast((event) => event.seq > seenSeq && event.type !== "memory.settled");
  if (!change) return;
  const message = `This has changed since you read it: the memory was ${change.type.replace("memory.", "")}.`;
  throw Object.assign(new Error(message), { field: "seen_seq" });
}

function effectOfVerifying(memory) {
  if (isWaitingCorrection(memory))
    return "It replaces the memory that it corrects, and is served as verified.";
  if (isWaitingShare(memory))
    return `The share goes ahead: it is served as verified in the space “${space(memory)}”.`;
  const served = "It will be served as verified, under your name.";
  return memory.status === "disputed" ? `The dispute is dismissed. ${served}` : served;
}

export const Verify = (props) =>
  html`<${Change} ...${props} verb="Verify" did="Verified" effect=${effectOfVerifying(props.memory)}>
    <${Reason} optional />
  <//>`;

const BARRED = "It and its copies stop being served, and a tombstone refuses its text from now on.";

function effectOfRejecting(memory) {
  if (isWaitingCorrection(memory))
    return "The correction is turned down. The memory that it corrects stays as it is.";
  if (!isWaitingShare(memory)) return BARRED;
  return `Only this share is turned down, and its text is refused in the space “${space(memory)}”. The original stays.`;
}

export const Reject = (props) =>
  html`<${Change} ...${props} verb="Reject" did="Rejected" danger effect=${effectOfRejecting(props.memory)}>
    <${Reason} /><${Cascade} />
  <//>`;

export const Retract = (props) =>
  html`<${Change}
    ...${props}
    verb="Retract"
    did="Retracted"
    danger
    effect=${BARRED}
    isHeld=${(result) => result.status !== "retracted"}
  >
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
    isHeld=${(result) => result.validity !== "expired" && result.valid_to === props.memory.valid_to}
  >
    <${Reason} optional />
  <//>`;

const NOT_INHERITED = " A new text does not inherit the summary, payload or confidence.";

const isEnter = (event) => event.key === "Enter" && !event.shiftKey && !event.isComposing;

export function Correct(props) {
  const { text, summary, payload, confidence } = props.memory;
  const drops = [summary, payload, confidence].some((value) => value !== null);
  const right = useRef();

  function goOnToText(event) {
    if (!isEnter(event) || right.current.value !== right.current.defaultValue) return;
    event.preventDefault();
    right.current.select();
    right.current.focus();
  }

  function send(event) {
    if (!isEnter(event)) return;
    event.preventDefault();
    event.target.form.requestSubmit();
  }

  return html`<${Change}
    ...${props}
    verb="Correct"
    did="Corrected"
    effect="The correction replaces it and its copies, and a tombstone refuses the old text."
    isHeld=${isPending}
  >
    <${Reason} onKeyDown=${goOnToText} />
    <${Input}
      as="textarea"
      name="text"
      label="What is right"
      rows="4"
      dir="auto"
      required
      control=${right}
      defaultValue=${text}
      onKeyDown=${send}
      hint="Shift+Enter starts a new line.${drops ? NOT_INHERITED : ""}"
    />
    <${Cascade} />
  <//>`;
}

export function WiderSpace({ than: { visibility, pool_id } }) {
  const wider = [
    ["pool", `The pool ${pool_id}`],
    ["tenant", "The whole tenant"],
  ].filter(([name]) => name !== visibility);
  return html`<${Select} name="visibility" label="With" options=${wider} />`;
}

export function Share(props) {
  return html`<${Change}
    ...${props}
    verb="Share"
    did="Shared"
    effect="A copy goes to the wider space. Later corrections reach it."
    isHeld=${isPending}
  >
    <${WiderSpace} than=${props.memory} />
    <${Reason} optional />
  <//>`;
}
