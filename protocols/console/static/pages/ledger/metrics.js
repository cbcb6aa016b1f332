// Reading /metrics, which is Prometheus text.
import { api } from "../../lib/api.js";

const PATIENCE_MS = 8000;
const SAMPLE = /^(?:finagent_memory_)?(\w+)(?:\{(.*)\})? (\S+)$/gm;
const LABEL = /(\w+)="([^"]*)"/g;

/** The time, the unlabelled `gauges`, and by operation its calls, failures and cumulative latency buckets. */
export async function readMetrics(signal) {
  const inTime = AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]);
  const text = await (await api.open("metrics", {}, inTime)).text();
  const gauges = {};
  const operations = new Map();
  for (const [, metric, labelled, figure] of text.matchAll(SAMPLE)) {
    const value = Number(figure);
    if (!labelled) gauges[metric] = value;
    const {
      operation: name,
      outcome,
      le,
    } = Object.fromEntries([...(labelled ?? "").matchAll(LABEL)].map((pair) => pair.slice(1)));
    if (!name) continue;
    if (!operations.has(name)) operations.set(name, { name, calls: 0, failures: 0, buckets: new Map() });
    const operation = operations.get(name);
    if (metric === "operations_total") {
      operation.calls += value;
      if (outcome !== "ok" && outcome !== "cancelled") operation.failures += value;
    } else if (metric === "operation_seconds_bucket") {
      const bound = le === "+Inf" ? Infinity : Number(le);
      operation.buckets.set(bound, (operation.buckets.get(bound) ?? 0) + value);
    }
  }
  return { at: performance.now(), gauges, operations };
}

/** A latency quantile in seconds, interpolated linearly within a bucket, as Prometheus does. */
export function quantile(buckets, share) {
  const rank = share * buckets.get(Infinity);
  let [lower, below] = [0, 0];
  for (const [upper, within] of buckets) {
    if (within >= rank)
      return upper === Infinity ? lower : lower + ((upper - lower) * (rank - below)) / (within - below);
    [lower, below] = [upper, within];
  }
}

const callsIn = ({ operations }, name) =>
  name
    ? (operations.get(name)?.calls ?? 0)
    : [...operations.values()].reduce((sum, { calls }) => sum + calls, 0);

/** Calls a second between two readings, of one operation or of all. Zero across a restart. */
export const rate = (earlier, later, name) =>
  Math.max(0, callsIn(later, name) - callsIn(earlier, name)) / ((later.at - earlier.at) / 1000);
