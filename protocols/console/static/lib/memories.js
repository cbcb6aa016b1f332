// Constants and helpers for memories, shared by several pages.
import { allPages, api } from "./api.js";
import { link } from "./router.js";

export const KINDS = ["observation", "conclusion", "decision", "lesson", "note"];
export const VISIBILITIES = ["private", "pool", "tenant"];
export const WAITING = ["pending", "disputed"];
export const WITHDRAWN = ["corrected", "retracted", "rejected"];
export const STATUSES = ["active", "verified", ...WAITING, ...WITHDRAWN];
export const VALIDITIES = ["current", "upcoming", "superseded", "expired"];

/** Filters that match every status and validity, including those that reads hide by default. */
export const EVERY_STATE = { status: STATUSES, validity: VALIDITIES };

/** About 5 KB, which a proxy's usual limit on a URL allows. */
export const IDS_PER_URL = 100;

export const memoryPath = (id, action = "") => api.path`v1/memories/${id}` + (action && `/${action}`);

/** `at` holds the parameters that the link preserves: a time, a run, or neither. */
export const memoryLink = (id, at) => link(`memories/${encodeURIComponent(id)}`, at);
export const pointOfView = ({ as_of, run_id }) => ({ as_of, run_id });

export const historyOf = (id, at, signal) => allPages(memoryPath(id, "history"), "events", at, signal);

export const isWaitingCorrection = ({ status, corrects }) => status === "pending" && Boolean(corrects);
export const isWaitingShare = ({ status, corrects, copy_of }) =>
  status === "pending" && !corrects && Boolean(copy_of);

/** A text without the case, spacing, emphasis and final stop that make no difference to a tombstone. */
export const wording = (text) =>
  text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/\*\*|[`"“”]/g, "")
    .replace(/\s+/g, " ")
    .replace(/[ .!]$/, "")
    .trim();

export const latestOutcome = (memory) => memory.outcomes.at(-1);

/** The memories with these ids, in that order. Any that cannot be read are left out. */
export async function byIds(ids, basis, signal) {
  const wanted = [...new Set(ids.filter(Boolean))];
  const found = new Map();
  for (let start = 0; start < wanted.length; start += IDS_PER_URL) {
    const memory_id = wanted.slice(start, start + IDS_PER_URL);
    const query = { ...basis, ...EVERY_STATE, memory_id, limit: IDS_PER_URL };
    for (const memory of (await allPages("v1/memories", "memories", query, signal)).memories)
      found.set(memory.memory_id, memory);
  }
  return wanted.map((id) => found.get(id)).filter(Boolean);
}

export const distinct = (memories) => [
  ...new Map(memories.map((memory) => [memory.memory_id, memory])).values(),
];
