// Fields that name a pool. The service takes any name, so a slip would make a grant or a policy that does nothing.
import { api } from "../../lib/api.js";
import { useGet } from "../../lib/loading.js";
import { EVERY_STATE } from "../../lib/memories.js";
import { html, useId, useState } from "../../lib/ui.js";
import { Check, Input } from "../../parts/fields.js";

const LONGEST = 128;
const NAMED = 20;

const poolsOf = (keys) => [...new Set(keys.map((key) => key.pool_id))].sort();

/** For one form: a `field` for each pool, the `extras` that follow them, and `confirm`, which throws for a stranger. */
export function usePoolChoice() {
  const list = useId();
  const offered = poolsOf(useGet("v1/api-keys").data?.keys ?? []);
  const [stranger, setStranger] = useState(null);

  async function confirm(names, form) {
    if (names.includes("")) throw new Error("Name a pool.");
    const known = poolsOf((await api.get("v1/api-keys")).keys);
    for (const pool_id of names) {
      if (known.includes(pool_id) || form.get("new_pools")?.split("\n").includes(pool_id)) continue;
      if ((await api.get("v1/memories", { ...EVERY_STATE, pool_id, limit: 1 })).total) continue;
      setStranger([form.get("new_pools"), pool_id].filter(Boolean).join("\n"));
      const choices = known.slice(0, NAMED).join(", ") + (known.length > NAMED ? ", …" : "");
      throw new Error(
        `No pool named “${pool_id}” has a key or a memory. Case matters. The pools are: ${choices}.`,
      );
    }
  }

  return {
    confirm,
    field: (props) => html`<${Input} list=${list} required maxlength=${LONGEST} ...${props} />`,
    extras: html`
      <datalist id=${list}>${offered.map((pool) => html`<option value=${pool} />`)}</datalist>
      ${stranger && html`<${Check}
        key=${stranger}
        name="new_pools"
        value=${stranger}
        label="It is a new pool, and spelt right"
      />`}
    `,
  };
}
