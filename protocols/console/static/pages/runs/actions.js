import { api } from "../../lib/api.js";
import { count } from "../../lib/format.js";
import { KINDS, VISIBILITIES } from "../../lib/memories.js";
import { go } from "../../lib/router.js";
import { html, useState } from "../../lib/ui.js";
import { FormDialog } from "../../parts/dialog.js";
import { Checks, Select } from "../../parts/fields.js";
import { announce } from "../../parts/notices.js";

export function RunActions({ run }) {
  const [open, setOpen] = useState(null);
  const close = () => setOpen(null);

  async function promote({ visibility }, form) {
    const kind = form.getAll("kind");
    if (!kind.length) throw new Error("Choose at least one kind.");
    const { memories } = await api.post(api.path`v1/runs/${run.run_id}/promote`, { kind, visibility });
    const fresh = memories.filter((memory) => !memory.duplicate);
    const held = fresh.filter((memory) => memory.status === "pending").length;
    announce(
      `Promoted ${count(fresh.length, "new memory", "new memories")}.${held ? ` Waiting for review: ${held}.` : ""}`,
    );
  }

  async function discard() {
    await api.delete(api.path`v1/runs/${run.run_id}`);
    announce("The run is deleted.");
    go("runs");
  }

  return html`
    <button type="button" class="primary" onClick=${() => setOpen("promote")}>Promote</button>
    <button type="button" class="wary" onClick=${() => setOpen("delete")}>Delete</button>
    ${
      open === "promote" &&
      html`<${FormDialog} title="Promote this run's memories" verb="Promote" onSubmit=${promote} onClose=${close}>
        <p class="quiet">
          They are copied into the real data as known from now, so no later backtest sees them early.
        </p>
        <${Checks} label="Kinds" name="kind" options=${KINDS} initial=${["lesson"]} />
        <${Select} label="Space" name="visibility" options=${[["", "Each memory's own"], ...VISIBILITIES]} />
      <//>`
    }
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
