import { api } from "../../lib/api.js";
import { DAY, HOUR, iso, who } from "../../lib/format.js";
import { useAction } from "../../lib/loading.js";
import { html, useState } from "../../lib/ui.js";
import { Dialog, FormDialog } from "../../parts/dialog.js";
import { Input, Select } from "../../parts/fields.js";
import { Problem } from "../../parts/states.js";

const ROLES = [
  ["agent", "Agent: reads and writes as itself"],
  ["ingester", "Ingester: may also backdate"],
  ["coordinator", "Coordinator: acts for its pool, and owns runs"],
  ["reviewer", "Reviewer: reads everything, and gives verdicts"],
  ["admin", "Admin: everything, keys included"],
];
const LIFETIMES = [
  ["", "Never"],
  ["1", "In a day"],
  ["30", "In 30 days"],
  ["90", "In 90 days"],
  ["365", "In a year"],
];

export function NewKey({ onMade, onClose }) {
  // Fixed, so that a second try is the same request, and makes no second key.
  const [start] = useState(Math.floor(Date.now() / HOUR) * HOUR);
  async function make({ days, ...fields }) {
    onMade(await api.post("v1/api-keys", { ...fields, expires_at: days && iso(start + days * DAY) }));
  }
  return html`<${FormDialog} title="New key" verb="Make the key" onSubmit=${make} onClose=${onClose}>
    <div class="pair">
      <${Input} label="Pool" name="pool_id" required /><${Input} label="Agent" name="agent_id" required />
    </div>
    <${Select} label="Role" name="role" options=${ROLES} />
    <${Select} label="Expires" name="days" options=${LIFETIMES} />
  <//>`;
}

export function Secret({ of: key, onClose }) {
  const copy = useAction(async () => {
    if (!navigator.clipboard)
      throw new Error("Over plain HTTP a page may not copy. Select the secret and copy it yourself.");
    await navigator.clipboard.writeText(key.secret);
    return "Copied";
  });
  return html`<${Dialog} title="The key for ${who(key)}" onClose=${onClose}>
    <${Input}
      label="Secret"
      class="secret"
      readonly
      value=${key.secret}
      onFocus=${({ target }) => target.select()}
      hint="Copy it now. It cannot be shown again."
    />
    <${Problem} error=${copy.error} />
    <div class="actions">
      <button type="button" aria-live="polite" onClick=${copy.run}>${copy.result ?? "Copy"}</button>
      <button type="button" class="primary" onClick=${onClose}>Done</button>
    </div>
  <//>`;
}
