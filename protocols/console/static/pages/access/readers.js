// Which spaces each holder of a live key reads, worked out from keys and grants.
import { api } from "../../lib/api.js";
import { who } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { html } from "../../lib/ui.js";
import { Icon } from "../../parts/icon.js";
import { Card } from "../../parts/layout.js";
import { Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { stateOf } from "./keys.js";

const oversees = ({ role }) => role === "reviewer" || role === "admin";
const nameOf = (key) => `${who(key)} ${key.role}`;
const reads = (why) => why && html`<span class="reads"><${Icon} name="check" />${why}</span>`;

export function Readers() {
  const access = useLoad((signal) =>
    Promise.all(["v1/api-keys", "v1/grants"].map((path) => api.get(path, {}, signal))),
  );
  return html`<${Card} title="Who reads what" about="Every holder of a live key, and why it may read each space.">
    <${Loaded} from=${access}>${([{ keys }, { grants }]) => html`<${Matrix} keys=${keys} grants=${grants} />`}<//>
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

  const columns = [
    [
      "Holder",
      (holder) => html`<strong>${who(holder)}</strong> <span class="quiet">${holder.role}</span>`,
      "wide",
    ],
    ["Tenant", () => reads("member")],
    ...pools.map((pool) => [`Pool ${pool}`, (holder) => reads(whyReads(holder, pool))]),
    [
      "Private spaces",
      (holder) => (oversees(holder) ? "all" : holder.role === "coordinator" ? "its pool's" : "its own"),
    ],
  ];
  return html`<${Table} label="Readers" columns=${columns} rows=${holders} id=${nameOf} step=${100} />`;
}
