// How many memories and documents wait for a verdict, kept current by the feed.
import { api } from "../../lib/api.js";
import { useFeed } from "../../lib/feed.js";
import { useLoad } from "../../lib/loading.js";
import { may, useMe } from "../../lib/me.js";
import { WAITING } from "../../lib/memories.js";
import { useState } from "../../lib/ui.js";
import { waitingDocuments } from "./documents.js";

// A superseded version is still served for its own period, so it needs its verdict too.
export const QUEUE = { status: WAITING, validity: ["current", "upcoming", "superseded"], order: "oldest" };
// So is an expired memory. Those are listed separately, because they include what authors have deleted.
export const EXPIRED_QUEUE = { ...QUEUE, validity: ["expired"] };

const CHANGES = ["stored", "held", "verified", "disputed", "corrected", "retracted", "rejected", "expired"];
const EVENTS = [...CHANGES.map((change) => `memory.${change}`), "tombstone.lifted", "content.forgotten"];

const matters = (event) => event.type !== "memory.stored" || WAITING.includes(event.status);

/** A document that waits as a whole counts once. */
export async function tallyOf(query, signal) {
  const [{ total }, { documents, passages, contested }] = await Promise.all([
    api.get("v1/memories", { ...query, limit: 1 }, signal),
    waitingDocuments(query, signal),
  ]);
  const memories = Math.max(0, total - passages);
  return { total: memories + documents, memories, documents, contested };
}

/** `version` changes whenever the queue or the tombstones may have changed. */
export function useWaiting() {
  const judges = may(useMe(), "judge");
  const feed = useFeed(judges ? EVENTS : [], matters);
  const [ownChanges, setOwnChanges] = useState(0);
  const version = feed.pulse + ownChanges;
  const tally = useLoad(async (signal) => judges && tallyOf(QUEUE, signal), version).data;
  return {
    total: tally?.total,
    tally,
    live: feed.connected,
    version,
    reload: () => setOwnChanges((count) => count + 1),
  };
}
