import { api } from "../../lib/api.js";
import { go } from "../../lib/router.js";
import { html, useState } from "../../lib/ui.js";
import { FormDialog } from "../../parts/dialog.js";
import { announce } from "../../parts/notices.js";
import { Promote, Promoted } from "./promote.js";

export function RunActions({ run }) {
  const [open, setOpen] = useState(null);
  const [promoted, setPromoted] = useState(null);
  const close = () => setOpen(null);

  async function discard() {
    await api.delete(api.path`v1/runs/${run.run_id}`);
    announce("The run is deleted.");
    go("runs");
  }

  return html`
    <button type="button" class="primary" onClick=${() => setOpen("promote")}>Promote</button>
    <button type="button" class="wary" onClick=${() => setOpen("delete")}>Delete</button>
    ${open === "promote" && html`<${Promote} run=${run} onPromoted=${setPromoted} onClose=${close} />`}
    ${promoted && !open && html`<${Promoted} ...${promoted} onClose=${() => setPromoted(null)} />`}
    ${
      open === "delete" &&
      html`<${FormDialog} title="Delete this run" verb="Delete" danger onSubmit=${discard} onClose=${close}>
        <p>
          All that <strong>${run.name}</strong> wrote is discarded for good, and its keys end. What was promoted stays.
        </p>
      <//>`
    }
  `;
}
