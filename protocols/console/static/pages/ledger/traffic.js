import { number } from "../../lib/format.js";
import { useLoad, useRefresh } from "../../lib/loading.js";
import { useMe } from "../../lib/me.js";
import { html, useRef } from "../../lib/ui.js";
import { Card, Figures } from "../../parts/layout.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { quantile, rate, readMetrics } from "./metrics.js";

const EVERY_SECONDS = 3;
const KEPT = 21; // a minute of readings

const megabytes = (bytes) => `${number(bytes / 2 ** 20, 1)} MiB`;
const milliseconds = (seconds) => `${number(1000 * seconds, seconds < 0.01 ? 1 : 0)} ms`;

export function Traffic() {
  const about = "Rates cover up to the last minute. Counts and latencies are since this replica started.";
  if (useMe().tenant_id === "default")
    return html`<${Card} title="Traffic" about=${about}><${Readings} /><//>`;
  return html`<${Card} title="Traffic">
    <${Empty}>
      Rates and latencies cover every tenant. Sign in as a reviewer or admin of the tenant <code>default</code> to see them.
    <//>
  <//>`;
}

function Readings() {
  const kept = useRef([]);
  const readings = useLoad(
    async (signal) => (kept.current = [...kept.current, await readMetrics(signal)].slice(-KEPT)),
  );
  useRefresh(readings, EVERY_SECONDS);
  return html`<${Loaded} from=${{ ...readings, busy: false }}>
    ${(all) => html`<${Rates} first=${all[0]} last=${all.at(-1)} />`}
  <//>`;
}

function Rates({ first, last }) {
  const perSecond = (name) => (first === last ? "…" : number(rate(first, last, name), 1));
  const latency = (share) => (operation) => milliseconds(quantile(operation.buckets, share));
  const { projection_bytes, projection_budget_bytes, writes_waiting, receipts_waiting } = last.gauges;
  const figures = {
    "Calls a second": perSecond(),
    "Writes waiting": number(writes_waiting),
    "Receipts waiting": number(receipts_waiting),
    [`Search memory, of ${megabytes(projection_budget_bytes)}`]: megabytes(projection_bytes),
  };
  const columns = [
    ["Operation", ({ name }) => name, "wide"],
    ["A second", ({ name }) => perSecond(name), "figure"],
    ["Calls", ({ calls }) => number(calls), "figure"],
    ["Refused or failed", ({ failures }) => number(failures), "figure"],
    ["Median", latency(0.5), "figure"],
    ["p95", latency(0.95), "figure"],
    ["p99", latency(0.99), "figure"],
  ];
  const busiest = [...last.operations.values()].sort((a, b) => b.calls - a.calls);
  return html`
    <${Figures} of=${figures} />
    <${Table} label="Operations" columns=${columns} rows=${busiest} id=${({ name }) => name} />
  `;
}
