import { useAction } from "../lib/loading.js";
import { html, useId, useLayoutEffect, useRef } from "../lib/ui.js";
import { Problem } from "./states.js";

export function Dialog({ title, onClose, children }) {
  const dialog = useRef();
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element.showModal();
    return () => element.close(); // closing restores the focus
  }, []);
  return html`<dialog
    ref=${dialog}
    aria-labelledby=${id}
    onClose=${({ target }) => target.isConnected && onClose()}
  >
    <h2 id=${id}>${title}</h2>
    ${children}
  </dialog>`;
}

/** Gives `onSubmit` the filled fields and the FormData. If that fails, the dialog stays open and filled. */
export function FormDialog({ title, verb, danger, disabled, onSubmit, onClose, children }) {
  const action = useAction(async (form) => {
    await onSubmit(Object.fromEntries([...form].filter(([, value]) => value.trim())), form);
    onClose();
  });

  function submit(event) {
    event.preventDefault();
    action.run(new FormData(event.target));
  }

  return html`<${Dialog} title=${title} onClose=${onClose}>
    <form onSubmit=${submit}>
      ${children}
      <${Problem} error=${action.error} />
      <div class="actions">
        <button type="button" onClick=${onClose}>Cancel</button>
        <button class=${danger ? "danger" : "primary"} disabled=${disabled} aria-busy=${action.busy}>
          ${verb}
        </button>
      </div>
    </form>
  <//>`;
}
