import { dropDraft, restoreDraft, saveDraft } from "../lib/draft.js";
import { useAction } from "../lib/loading.js";
import { useMe } from "../lib/me.js";
import { html, useId, useLayoutEffect, useRef } from "../lib/ui.js";
import { Problem } from "./states.js";

/** What `onSubmit` returns to close its dialog but keep the typing for the next time that it opens. */
export const UNFINISHED = Symbol("unfinished");

export function Dialog({ title, locked, onClose, children }) {
  const dialog = useRef();
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element.showModal();
    return () => element.close(); // closing restores the focus
  }, []);
  // A browser lets a page refuse only the first Escape, so a locked dialog may have to open again.
  const closed = ({ target }) => target.isConnected && (locked ? target.showModal() : onClose());
  return html`<dialog
    ref=${dialog}
    aria-labelledby=${id}
    onCancel=${(event) => locked && event.preventDefault()}
    onClose=${closed}
  >
    <h2 id=${id}>${title}</h2>
    ${children}
  </dialog>`;
}

/**
 * Gives `onSubmit` the filled fields and the FormData. If that fails, the dialog stays open and filled.
 * A request cannot be called back, so neither can the dialog be cancelled while it waits for the answer.
 * `subject` is the id of what it is about, so that its typing comes back in no other's dialog.
 */
export function FormDialog({ title, subject, verb, danger, disabled, onSubmit, onClose, children }) {
  const me = useMe();
  const form = useRef();
  const name = JSON.stringify([me.tenant_id, me.pool_id, me.agent_id, title, subject]);
  useLayoutEffect(() => restoreDraft(name, form.current), []);

  const action = useAction(async (data) => {
    const result = await onSubmit(Object.fromEntries([...data].filter(([, value]) => value.trim())), data);
    if (!form.current?.isConnected) return;
    if (result === UNFINISHED) onClose();
    else finish();
  });

  function finish() {
    dropDraft();
    onClose();
  }

  function submit(event) {
    event.preventDefault();
    action.run(new FormData(event.target));
  }

  return html`<${Dialog} title=${title} locked=${action.busy} onClose=${finish}>
    <form ref=${form} onSubmit=${submit} onInput=${() => saveDraft(name, form.current)}>
      ${children}
      <${Problem} error=${action.error} />
      <div class="actions">
        <button type="button" disabled=${action.busy} onClick=${finish}>Cancel</button>
        <button class=${danger ? "danger" : "primary"} disabled=${disabled} aria-busy=${action.busy}>
          ${verb}
        </button>
      </div>
    </form>
  <//>`;
}
