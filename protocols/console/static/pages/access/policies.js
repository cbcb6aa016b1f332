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
import { usePoolChoice } from "./pools.js";

// The rules of a space without a policy. Removing a policy is setting these.
const USUAL = { review_kinds: [], protect_verified: true };

const isListed = (policy) =>
  policy.visibility === "tenant" || policy.review_kinds.length > 0 || !policy.protect_verified;

const set = ({ visibility, pool_id, agent_id }, rules) =>
  api.put("v1/policies", { visibility, pool_id, agent_id, ...rules });

export function Policies({ mayEdit }) {
  const policies = useGet("v1/policies");
  const listed = policies.data?.policies.filter(isListed);
  const [open, setOpen] = useState(null);

  const buttons = (policy) => html`
    <button type="button" onClick=${() => setOpen({ dialog: Edit, policy })}>Edit</button>
    ${" "}
    ${
      policy.visibility !== "tenant" &&
      html`<button type="button" class="wary" onClick=${() => setOpen({ dialog: Remove, policy })}>Remove</button>`
    }
  `;
  const columns = [
    ["Space", (policy) => html`<strong>${space(policy)}</strong>`, "wide"],
    ["Kinds that wait", (policy) => policy.review_kinds.join(", ") || "none"],
    [
      "Changes to verified memories",
      (policy) => (policy.protect_verified ? "wait for review" : "take effect at once"),
    ],
    mayEdit && ["", buttons],
  ];
  return html`<${Card}
    title="Review policies"
    about="What agents write that waits for a person. In a space that is not listed, only changes to verified memories wait."
    actions=${
      mayEdit &&
      html`<button type="button" class="primary" disabled=${!listed} onClick=${() => setOpen({ dialog: Edit })}>
        New policy
      </button>`
    }
  >
    <${Loaded} from=${policies}>
      ${() => html`<${Table} label="Policies" columns=${columns} rows=${listed} id=${space} step=${100} />`}
    <//>
    ${
      open &&
      html`<${open.dialog}
        policy=${open.policy}
        all=${listed}
        onSet=${policies.reload}
        onClose=${() => setOpen(null)}
      />`
    }
  <//>`;
}

function Edit({ policy, all, onSet, onClose }) {
  const pools = usePoolChoice();
  const [typed, setTyped] = useState({ pool_id: "", agent_id: "" });
  const type = ({ target }) => setTyped((last) => ({ ...last, [target.name]: target.value.trim() }));
  const owner = policy ?? {
    ...typed,
    agent_id: typed.agent_id || null,
    visibility: typed.agent_id ? "private" : "pool",
  };
  const present = policy ?? all?.find((other) => space(other) === space(owner));

  async function save(_, form) {
    if (!present) await pools.confirm([owner.pool_id], form);
    await set(owner, {
      review_kinds: form.getAll("review_kinds"),
      protect_verified: form.has("protect_verified"),
    });
    announce("The policy is set.");
    onSet();
  }

  const { review_kinds, protect_verified } = present ?? USUAL;
  return html`<${FormDialog}
    title=${policy ? `Policy: ${space(policy)}` : "New policy"}
    verb="Save"
    onSubmit=${save}
    onClose=${onClose}
  >
    ${
      !policy &&
      html`<div class="pair">
          ${pools.field({ label: "Pool", name: "pool_id", onInput: type })}
          <${Input} label="Agent (optional)" name="agent_id" hint="For its private space." onInput=${type} />
        </div>
        ${pools.extras}
        ${present && html`<p class="banner" role="status">
          This space has a policy. These are its rules, and saving replaces them.
        </p>`}`
    }
    <div class="stack" key=${present ? space(present) : ""}>
      <${Checks} label="Kinds that wait for review" name="review_kinds" options=${KINDS} initial=${review_kinds} />
      <${Check}
        name="protect_verified"
        label="Changes to verified memories wait too"
        defaultChecked=${protect_verified}
      />
    </div>
  <//>`;
}

function Remove({ policy, onSet, onClose }) {
  async function remove() {
    await set(policy, USUAL);
    announce("The policy is removed.");
    onSet();
  }

  return html`<${FormDialog} title="Remove this policy" verb="Remove" danger onSubmit=${remove} onClose=${onClose}>
    <p>
      In <strong>${space(policy)}</strong>, only changes to verified memories will wait. What waits now still needs a verdict.
    </p>
  <//>`;
}
