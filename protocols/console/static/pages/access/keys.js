import { api } from "../../lib/api.js";
import { shortId, who } from "../../lib/format.js";
import { useMe } from "../../lib/me.js";
import { adjust, runLink } from "../../lib/router.js";
import { html, useState } from "../../lib/ui.js";
import { FormDialog } from "../../parts/dialog.js";
import { Check } from "../../parts/fields.js";
import { Card, Facts } from "../../parts/layout.js";
import { Badge, Time } from "../../parts/marks.js";
import { announce } from "../../parts/notices.js";
import { Loaded, Problem } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { stateOf, useKeys } from "./holders.js";
import { NewKey, Secret } from "./new-key.js";

export function Keys({ params }) {
  const me = useMe();
  const keys = useKeys();
  const [making, setMaking] = useState(false);
  const [made, setMade] = useState(null);
  const [revoking, setRevoking] = useState(null);

  function stopMaking() {
    setMaking(false);
    keys.reload(); // Even after a failure: the key may have been made, and only the answer lost.
  }

  async function revoke() {
    await api.delete(api.path`v1/api-keys/${revoking.key_id}`);
    announce("The key is revoked.");
    keys.reload();
  }

  const holder = (key) =>
    html`<span class="marks">
      <strong>${who(key)}</strong>${key.key_id === me.key_id && html`<${Badge} tone="notice">in use here<//>`}
      ${key.run && html`<span class="quiet">in the run <a href=${runLink(key.run_id)}>${key.run.name}</a></span>`}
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
  const listed = (all) =>
    all
      .filter((key) => params.ended || stateOf(key) === "live")
      .sort((a, b) => Boolean(a.run) - Boolean(b.run) || Date.parse(b.created_at) - Date.parse(a.created_at));
  const actions = html`
    <${Check}
      label="Show revoked and expired"
      checked=${Boolean(params.ended)}
      onChange=${({ target }) => adjust({ ended: target.checked ? "yes" : "" })}
    />
    <button type="button" class="primary" onClick=${() => setMaking(true)}>New key</button>
  `;
  return html`<${Card} title="Keys" about="Only a hash of each is stored." actions=${actions}>
    <${Problem} error=${keys.runsError} retry=${keys.reload} />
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
    ${making && html`<${NewKey} onMade=${setMade} onClose=${stopMaking} />`}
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
        <${Facts}
          of=${{
            "Key id": html`<code>${revoking.key_id}</code>`,
            Role: revoking.role,
            Run: revoking.run?.name,
            Created: html`<${Time} of=${revoking.created_at} />`,
          }}
        />
        ${
          revoking.key_id === me.key_id &&
          html`<p class="banner">You are signed in with it, and will be signed out.</p>`
        }
      <//>`
    }
  <//>`;
}
