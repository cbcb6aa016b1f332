import { api } from "../../lib/api.js";

const MOST_PAGES = 5;

/** The memories that a run wrote or inherited, newest first. `isPartial` if older ones were not reached. */
export async function ownMemories({ run_id, as_of_seq, fork_from, started_at }, filters, signal) {
  // A read in a run also returns real data. The run's own memories are those recorded after `as_of_seq`.
  const { basis } = await api.get("v1/memories", { as_of_seq, limit: 1 }, signal);
  const isOwn = (memory) => Date.parse(memory.recorded_at) > Date.parse(basis.recorded_as_of);
  const query = { ...filters, run_id, known_after: fork_from ? null : started_at, limit: 1000 };

  const memories = [];
  let cursor = null;
  for (let pages = 0; pages === 0 || (cursor && pages < MOST_PAGES); pages++) {
    const page = await api.get("v1/memories", { ...query, cursor }, signal);
    memories.push(...page.memories.filter(isOwn));
    cursor = page.next_cursor;
  }
  return { memories, isPartial: cursor !== null };
}
