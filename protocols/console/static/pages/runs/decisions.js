import { api } from "../../lib/api.js";
import { EVERY_STATE } from "../../lib/memories.js";

const MOST_PAGES = 5;

/** A run's own decisions, newest first. Withdrawn ones count, as they do in a track record. */
export async function decisionsOf({ run_id, as_of_seq, fork_from, started_at }, signal) {
  // A read in a run also returns real data. The run's own memories are those recorded after `as_of_seq`.
  const { basis } = await api.get("v1/memories", { as_of_seq, limit: 1 }, signal);
  const isOwn = (memory) => Date.parse(memory.recorded_at) > Date.parse(basis.recorded_as_of);
  const query = {
    ...EVERY_STATE,
    run_id,
    kind: "decision",
    known_after: fork_from ? null : started_at,
    limit: 1000,
  };

  const decisions = [];
  let cursor = null;
  for (let pages = 0; pages === 0 || (cursor && pages < MOST_PAGES); pages++) {
    const page = await api.get("v1/memories", { ...query, cursor }, signal);
    decisions.push(
      ...page.memories.filter((memory) => isOwn(memory) && (!memory.corrected_by || memory.outcomes.length)),
    );
    cursor = page.next_cursor;
  }
  return { decisions, isPartial: cursor !== null };
}
