import { api } from "../../lib/api.js";
import { useGet } from "../../lib/loading.js";
import { html, useState } from "../../lib/ui.js";
import { FormDialog } from "../../parts/dialog.js";
import { Card } from "../../parts/layout.js";
import { Time } from "../../parts/marks.js";
import { announce } from "../../parts/notices.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { usePoolChoice } from "./pools.js";

const NONE = html`<${Empty} title="No grants">
  Each pool's shared space is closed to the others until an admin makes one.
<//>`;

export function Grants({ mayEdit }) {
  const grants = useGet("v1/grants");
  const [making, setMaking] = useState(false);
  const [ending, setEnding] = useState(null);

  async function end() {
    await api.delete(api.path`v1/grants/${ending.grant_id}`);
    announce("The grant is revoked.");
    grants.reload();
  }

  const columns = [
    [
      "Grant",
      (grant) =>
        html`<strong>${grant.reader_pool_id}</strong> reads the shared space of <strong>${grant.pool_id}</strong>`,
      "wide",
    ],
    ["Since", (grant) => html`<${Time} of=${grant.created_at} />`],
    mayEdit && [
      "",
      (grant) => html`<button type="button" class="wary" onClick=${() => setEnding(grant)}>Revoke</button>`,
    ],
  ];
  return html`<${Card}
    title="Grants"
    about="A grant opens one pool's shared space to another. Private spaces stay closed."
    actions=${
      mayEdit &&
      html`<button type="button" class="primary" onClick=${() => setMaking(true)}>
        New grant
      </button>`
    }
  >
    <${Loaded} from=${grants}>
      ${({ grants }) =>
        html`<${Table}
          label="Grants"
          columns=${columns}
          rows=${grants}
          id=${(grant) => grant.grant_id}
          step=${100}
          empty=${NONE}
        />`}
    <//>
    ${making && html`<${NewGrant} onMade=${grants.reload} onClose=${() => setMaking(false)} />`}
    ${
      ending &&
      html`<${FormDialog}
        title="Revoke this grant"
        verb="Revoke"
        danger
        onSubmit=${end}
        onClose=${() => setEnding(null)}
      >
        <p>
          <strong>${ending.reader_pool_id}</strong> stops reading <strong>${ending.pool_id}</strong>, in reads of the past too.
        </p>
      <//>`
    }
  <//>`;
}

function NewGrant({ onMade, onClose }) {
  const pools = usePoolChoice();

  async function make(_, form) {
    const [reader_pool_id, pool_id] = ["reader_pool_id", "pool_id"].map((name) => form.get(name).trim());
    if (reader_pool_id === pool_id)
      throw new Error("A pool already reads its own shared space. Choose two pools.");
    await pools.confirm([reader_pool_id, pool_id], form);
    await api.post("v1/grants", { reader_pool_id, pool_id });
    announce("Granted.");
    onMade();
  }

  return html`<${FormDialog} title="New grant" verb="Grant" onSubmit=${make} onClose=${onClose}>
    ${pools.field({ label: "Let the pool", name: "reader_pool_id" })}
    ${pools.field({ label: "Read the shared space of", name: "pool_id" })}
    ${pools.extras}
  <//>`;
}
