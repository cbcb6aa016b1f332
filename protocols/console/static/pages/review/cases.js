// The queue as cases, and the case under the cursor. Only the visitor moves the cursor.
import { api } from "../../lib/api.js";
import { space } from "../../lib/format.js";
import { useLoad, usePaged } from "../../lib/loading.js";
import { mayJudge, useMe } from "../../lib/me.js";
import { byIds, wording } from "../../lib/memories.js";
import { adjust } from "../../lib/router.js";
import { useLayoutEffect, useRef, useState } from "../../lib/ui.js";
import { announce } from "../../parts/notices.js";
import { waitsWithItsDocument } from "./documents.js";

const PAGE = 100;
const PASSAGES = 1000;

const choose = (one) => adjust({ item: one?.memory.memory_id }, { replace: true });

/** Reads on to the end of a document that a page stops in, so that it cannot crowd out the cases after it. */
async function queuePage(query, cursor, signal) {
  const page = await api.get("v1/memories", { ...query, limit: PAGE, cursor }, signal);
  const lastDocument = () => page.memories.at(-1)?.document?.document_id;
  for (const begun = lastDocument(); begun && page.next_cursor && lastDocument() === begun;) {
    const next = await api.get(
      "v1/memories",
      { ...query, limit: PASSAGES, cursor: page.next_cursor },
      signal,
    );
    page.memories.push(...next.memories);
    page.next_cursor = next.next_cursor;
  }
  return page;
}

/**
 * A case is a memory and its twins: others that wait in the same space, and say just the same.
 * In the case of a whole `document`, the twins are its other passages.
 */
function casesOf(memories, me, contested) {
  const cases = new Map();

  function add(key, memory, document) {
    if (cases.has(key)) cases.get(key).twins.push(memory);
    else cases.set(key, { memory, twins: [], document });
  }

  for (const memory of memories) {
    if (waitsWithItsDocument(memory, contested)) {
      add(`${memory.status} ${memory.document.document_id}`, memory, memory.document);
      continue;
    }
    const { memory_id, status, kind, symbols, summary, payload, fact_key, valid_from, valid_to, corrects } =
      memory;
    const claim = [
      wording(memory.text),
      kind,
      symbols,
      summary,
      payload,
      fact_key && [fact_key, valid_from],
      valid_to,
    ];
    const request = [space(memory), corrects, Boolean(memory.copy_of), mayJudge(me, memory)];
    // Each dispute has its own grounds.
    add(status === "pending" ? JSON.stringify([claim, request]) : memory_id, memory);
  }
  return [...cases.values()];
}

const holds = ({ memory, twins }, id) => [memory, ...twins].some((one) => one.memory_id === id);

/** `chosen` is the case that `itemId` names. If that has left the queue, `departed` holds its memory, or null. */
export function useCases(query, itemId, version, contested = []) {
  const me = useMe();
  const queue = usePaged((cursor, signal) => queuePage(query, cursor, signal), "memories", query, version);
  const [judged, setJudged] = useState({});
  const seq = useRef();
  seq.current = queue.data?.basis.as_of_seq;
  const isJudged = (memory) => judged.seq === seq.current && judged.ids.includes(memory.memory_id);
  const cases = casesOf(queue.data?.memories.filter((memory) => !isJudged(memory)) ?? [], me, contested);
  const index = cases.findIndex((one) => holds(one, itemId));

  const isUnlisted = Boolean(queue.data && itemId && index < 0);
  const lookup = useLoad(
    async (signal) => isUnlisted && { itemId, memory: (await byIds([itemId], {}, signal))[0] ?? null },
    [isUnlisted, itemId, version],
  );
  const unlisted = isUnlisted && lookup.data?.itemId === itemId ? lookup.data.memory : undefined;
  const isFurtherOn =
    unlisted && query.status.includes(unlisted.status) && query.validity.includes(unlisted.validity);

  const firstAfter = (memory) =>
    cases.findIndex((one) => Date.parse(one.memory.known_at) > Date.parse(memory.known_at));
  const following = index >= 0 ? index + 1 : unlisted ? firstAfter(unlisted) : 0;
  const next = cases[following];
  const previous = following < 0 ? cases.at(-1) : cases[(index >= 0 ? index : following) - 1];

  const [isAdvancing, setAdvancing] = useState(false);
  useLayoutEffect(() => {
    if (!itemId && cases.length) choose(cases[0]);
    if (isAdvancing && (next || !queue.data?.next_cursor)) {
      setAdvancing(false);
      if (next) choose(next);
    } else if (isAdvancing || isFurtherOn) queue.more?.().catch((error) => announce(error.message));
  }, [itemId, queue.data, queue.busy, isAdvancing, isFurtherOn]);

  return {
    queue,
    cases,
    lookup,
    chosen: cases[index] ?? (isFurtherOn ? casesOf([unlisted], me, contested)[0] : undefined),
    departed: isFurtherOn ? undefined : unlisted,
    successor: next ?? previous,
    choose,
    advance: () => (next ? choose(next) : setAdvancing(true)),
    retreat: () => previous && choose(previous),
    /** Hides these memories until the queue has been read again. */
    dismiss: (ids) => setJudged({ seq: seq.current, ids }),
  };
}
