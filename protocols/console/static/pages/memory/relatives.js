// A memory's ancestors and descendants. Each generation is capped, as thousands may cite one memory.
import { api } from "../../lib/api.js";
import { EVERY_STATE, byIds, distinct } from "../../lib/memories.js";

const GENERATIONS = 2;
const DRAWN = 6;
const FOLLOWED = 100;

/** Pairs of a parent's id and this memory's relation to it. "copies" and "corrects" override "cites". */
export function parentsOf({ derived_from, copy_of, corrects }) {
  const ties = new Map([
    ...derived_from.map((id) => [id, "cites"]),
    [copy_of, "copies"],
    [corrects, "corrects"],
  ]);
  return [...ties].filter(([id]) => id).reverse();
}

const isParent = (parent, child) => parentsOf(child).some(([id]) => id === parent.memory_id);

/** Generations, oldest first, each with its `memories` and how many `more` it has: at least, if `isPartial`. */
export async function generationsAround(memory, events, signal) {
  const { basis } = memory;
  const seen = new Set([memory.memory_id]);

  async function older(memories) {
    const ids = [...new Set(memories.flatMap(parentsOf).map(([id]) => id))].filter((id) => !seen.has(id));
    return {
      found: await byIds(ids.slice(0, FOLLOWED), basis, signal),
      unread: Math.max(0, ids.length - FOLLOWED),
    };
  }

  async function younger(memories) {
    const derived_from = memories.slice(0, FOLLOWED).map((parent) => parent.memory_id);
    const copies = events
      .filter((event) => event.type === "memory.shared")
      .map((event) => event.other_memory_id);
    const [citing, named] = await Promise.all([
      api.get("v1/memories", { ...basis, ...EVERY_STATE, derived_from, limit: FOLLOWED }, signal),
      byIds(
        [...memories.map((parent) => parent.corrected_by), ...copies].filter((id) => !seen.has(id)),
        basis,
        signal,
      ),
    ]);
    return { found: [...named, ...citing.memories], unread: citing.total - citing.memories.length };
  }

  // Those that are not drawn are followed too, or the next generation's count would leave out their kin.
  async function walk(step, from, left = GENERATIONS, isPartial = false) {
    if (!left) return [];
    const { found, unread } = await step(from);
    const fresh = distinct(found).filter((other) => !seen.has(other.memory_id));
    if (!fresh.length) return [];
    for (const other of fresh) seen.add(other.memory_id);
    const hasDrawnKin = (other) =>
      from.slice(0, DRAWN).some((drawn) => isParent(drawn, other) || isParent(other, drawn));
    fresh.sort((a, b) => hasDrawnKin(b) - hasDrawnKin(a));
    const memories = fresh.slice(0, DRAWN);
    return [
      { memories, more: unread + fresh.length - memories.length, isPartial },
      ...(await walk(step, fresh, left - 1, unread > 0)),
    ];
  }

  const [before, after] = await Promise.all([walk(older, [memory]), walk(younger, [memory])]);
  return [...before.reverse(), { memories: [memory], more: 0 }, ...after];
}
