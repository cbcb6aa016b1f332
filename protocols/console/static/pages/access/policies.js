import { api } from "../../lib/api.js";
import { space } from "../../lib/format.js";
import { useGet } from "../../lib/loading.js";
import { KINDS } from "../../lib/memories.js";
import { html, useState } from "../../lib/ui.js";
import { FormDialog } from "../../parts/dialog.js";
import { Check, Checks, Input } from "../../parts/fields.js";
import { Card } from "../../parts/layout.js";
import { announce } from "../../parts/notices.js";
import { Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";

const BLANK = { review_kinds: [], protect_verified: true };

export function Policies({ mayEdit }) {
  const policies = useGet("v1/policies");
  const [editing, setEditing] = useState(null);

  async function save(fields, form) {
    const {
      pool_id,
      agent_id,
      visibility = agent_id ? "private" : "pool",
    } = editing === BLANK ? fields : editing;
    const rules = {
      review_kinds: form.getAll("review_kinds"),
      protect_verified: form.has("protect_verified"),
    };
    await api.put("v1/policies", { visibility, pool_id, agent_id, ...rules });
    announce("The policy is set.");
    policies.reload();
  }

  const columns = [
    ["Space", (policy) => html`<strong>${space(policy)}</strong>`, "wide"],
    ["Kinds that wait", (policy) => policy.review_kinds.join(", ") || "none"],
    [
      "Changes to verified memories",
      (policy) => (policy.protect_verified ? "wait for review" : "take effect at once"),
    ],
    mayEdit && [
      "",
      (policy) => html`<button type="button" onClick=${() => setEditing(policy)}>Edit</button>`,
    ],
  ];
  return html`<${Card}
    title="Review policies"
    about="What agents write that waits for a person. In a space that is not listed, only changes to verified memories wait."
    actions=${
      mayEdit &&
      html`<button type="button" class="primary" onClick=${() => setEditing(BLANK)}>
        New policy
      </button>`
    }
  >
    <${Loaded} from=${policies}>
      ${({ policies }) =>
        html`<${Table} label="Policies" columns=${columns} rows=${policies} id=${space} step=${100} />`}
    <//>
    ${
      editing &&
      html`<${FormDialog}
        title=${editing === BLANK ? "New policy" : `Policy: ${space(editing)}`}
        verb="Save"
        onSubmit=${save}
        onClose=${() => setEditing(null)}
      >
        ${
          editing === BLANK &&
          html`<div class="pair">
            <${Input} label="Pool" name="pool_id" required />
            <${Input} label="Agent (optional)" name="agent_id" hint="For its private space." />
          </div>`
        }
        <${Checks}
          label="Kinds that wait for review"
          name="review_kinds"
          options=${KINDS}
          initial=${editing.review_kinds}
        />
        <${Check}
          name="protect_verified"
          label="Changes to verified memories wait too"
          defaultChecked=${editing.protect_verified}
        />
      <//>`
    }
  <//>`;
}
