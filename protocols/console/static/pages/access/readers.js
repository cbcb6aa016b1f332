// Which spaces each holder of a live key reads, worked out from keys and grants.
import { who } from "../../lib/format.js";
import { useGet } from "../../lib/loading.js";
import { isSame } from "../../lib/me.js";
import { html } from "../../lib/ui.js";
import { Icon } from "../../parts/icon.js";
import { Card } from "../../parts/layout.js";
import { Loaded, Problem } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { stateOf, useKeys } from "./holders.js";

const oversees = ({ role }) => role === "reviewer" || role === "admin";
const nameOf = (key) => `${key.run_id ?? ""} ${who(key)} ${key.role}`;
const roleOf = ({ role, run }) => (run ? `${role} in the run ${run.name}` : role);
const reads = (why) => why && html`<span class="reads"><${Icon} name="check" />${why}</span>`;

export function Readers() {
  const [keys, grants] = [useKeys(), useGet("v1/grants")];
  const matrix = ({ grants }) =>
    html`<${Loaded} from=${keys}>${({ keys }) => html`<${Matrix} keys=${keys} grants=${grants} />`}<//>`;
  return html`<${Card}
    title="Who reads what"
    about="Every holder of a live key, and why it may read each space. A run's key reads no real data that the run's owner could not."
  >
    <${Problem} error=${keys.runsError} retry=${keys.reload} />
    <div class="matrix"><${Loaded} from=${grants}>${matrix}<//></div>
  <//>`;
}

function Matrix({ keys, grants }) {
  const live = keys.filter((key) => stateOf(key) === "live");
  const holders = [...new Map(live.map((key) => [nameOf(key), key])).values()];
  holders.sort((a, b) => nameOf(a).localeCompare(nameOf(b)));
  const pools = [...new Set([...keys, ...grants].map((item) => item.pool_id))].sort();

  function whyReads(holder, pool) {
    if (holder.pool_id === pool) return "member";
    if (oversees(holder)) return "role";
    return (
      grants.some((grant) => grant.pool_id === pool && grant.reader_pool_id === holder.pool_id) && "grant"
    );
  }

  function withinOwner(holder, pool) {
    const why = whyReads(holder, pool);
    const ownerKeys =
      why && holder.run ? live.filter((key) => !key.run && isSame(key, holder.run.owner)) : [];
    return !ownerKeys.length || ownerKeys.some((key) => whyReads(key, pool)) ? why : "the run's own";
  }

  const columns = [
    [
      "Holder",
      (holder) =>
        html`<strong>${who(holder)}</strong> <span class="quiet">${roleOf(holder)}</span>`,
      "wide",
    ],
    ["Tenant", () => reads("member")],
    ...pools.map((pool) => [`Pool ${pool}`, (holder) => reads(withinOwner(holder, pool))]),
    [
      "Private spaces",
      (holder) => (oversees(holder) ? "all" : holder.role === "coordinator" ? "its pool's" : "its own"),
    ],
  ];
  return html`<${Table} label="Readers" columns=${columns} rows=${holders} id=${nameOf} step=${100} />`;
}
