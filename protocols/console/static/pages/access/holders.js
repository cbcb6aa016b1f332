// Every key of the tenant. The service lists a run's keys apart, so they join the list as they arrive.
import { api } from "../../lib/api.js";
import { useGet, useLoad } from "../../lib/loading.js";

export function stateOf(key, now = Date.now()) {
  if (key.revoked_at) return "revoked";
  return key.expires_at && Date.parse(key.expires_at) <= now ? "expired" : "live";
}

const RUNS_AT_ONCE = 4;

async function keysOfRuns(signal) {
  const { runs } = await api.get("v1/runs", {}, signal);
  const keysOf = async (run) =>
    (await api.get("v1/api-keys", { run_id: run.run_id }, signal)).keys.map((key) => ({ ...key, run }));
  const keys = [];
  for (let start = 0; start < runs.length; start += RUNS_AT_ONCE)
    keys.push(...(await Promise.all(runs.slice(start, start + RUNS_AT_ONCE).map(keysOf))).flat());
  return keys;
}

/** A run's key comes with its `run`. */
export function useKeys() {
  const [real, ofRuns] = [useGet("v1/api-keys"), useLoad(keysOfRuns)];
  return {
    error: real.error,
    runsError: real.error ? null : ofRuns.error,
    busy: real.busy || ofRuns.busy,
    data: real.data && { keys: [...real.data.keys, ...(ofRuns.data ?? [])] },
    reload() {
      real.reload();
      ofRuns.reload();
    },
  };
}
