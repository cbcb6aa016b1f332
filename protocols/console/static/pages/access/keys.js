import { api } from "../../lib/api.js";
import { shortId, who } from "../../lib/format.js";
import { useGet } from "../../lib/loading.js";
import { useMe } from "../../lib/me.js";
import { adjust } from "../../lib/router.js";
import { html, useState } from "../../lib/ui.js";
import { FormDialog } from "../../parts/dialog.js";
import { Check } from "../../parts/fields.js";
import { Card } from "../../parts/layout.js";
import { Badge, Time } from "../../parts/marks.js";
import { announce } from "../../parts/notices.js";
import { Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { NewKey, Secret } from "./new-key.js";

export function stateOf(key, now = Date.now()) {
  if (key.revoked_at) return "revoked";
  return key.expires_at && Date.parse(key.expires_at) <= now ? "expired" : "live";
}

export function Keys({ params }) {
  const me = useMe();
  const keys = useGet("v1/api-keys");
  const [making, setMaking] = useState(false);
  const [made, setMade] = useState(null);
  const [revoking, setRevoking] = useState(null);

  function show(key) {
    setMade(key);
    keys.reload();
  }

  async function revoke() {
    await api.delete(api.path`v1/api-keys/${revoking.key_id}`);
    announce("The key is revoked.");
    keys.reload();
  }

  const holder = (key) =>
    html`<span class="marks">
      <strong>${who(key)}</strong>${key.key_id === me.key_id && html`<${Badge} tone="notice">in use here<//>`}
    </span>`;
  const columns = [
    ["Holder", holder, "wide"],
    ["Role", (key) => key.role],
    [
      "State",
      (key) => html`<${Badge} tone=${stateOf(key) === "live" ? "good" : "outline"}>${stateOf(key)}<//>`,
    ],
    ["Key id", (key) => html`<code title=${key.key_id}>${shortId(key.key_id)}</code>`],
    ["Created", (key) => html`<${Time} of=${key.created_at} />`],
    ["Expires", (key) => (key.expires_at ? html`<${Time} of=${key.expires_at} />` : "never")],
    [
      "",
      (key) =>
        stateOf(key) === "live" &&
        html`<button type="button" class="wary" onClick=${() => setRevoking(key)}>Revoke</button>`,
    ],
  ];
  const listed = (all) => all.filter((key) => params.ended || stateOf(key) === "live").reverse();
  const actions = html`
    <${Check}
      label="Show revoked and expired"
      checked=${Boolean(params.ended)}
      onChange=${({ target }) => adjust({ ended: target.checked ? "yes" : "" })}
    />
    <button type="button" class="primary" onClick=${() => setMaking(true)}>New key</button>
  `;
  return html`<${Card} title="Keys" about="Only a hash of each is stored." actions=${actions}>
    <${Loaded} from=${keys}>
      ${({ keys }) =>
        html`<${Table}
          label="Keys"
          columns=${columns}
          rows=${listed(keys)}
          id=${(key) => key.key_id}
          step=${100}
        />`}
    <//>
    ${making && html`<${NewKey} onMade=${show} onClose=${() => setMaking(false)} />`}
    ${made && !making && html`<${Secret} of=${made} onClose=${() => setMade(null)} />`}
    ${
      revoking &&
      html`<${FormDialog}
        title="Revoke this key"
        verb="Revoke"
        danger
        onSubmit=${revoke}
        onClose=${() => setRevoking(null)}
      >
        <p>This key of <strong>${who(revoking)}</strong> stops working at once. The agent's memories stay.</p>
        ${
          revoking.key_id === me.key_id &&
          html`<p class="banner">You are signed in with it, and will be signed out.</p>`
        }
      <//>`
    }
  <//>`;
}
