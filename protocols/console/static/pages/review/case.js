// One memory awaiting review: the reason, the memories that it conflicts with, and its sources.
import { api } from "../../lib/api.js";
import { capital, space, who } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { isSame, mayJudge, useMe } from "../../lib/me.js";
import {
  byIds,
  historyOf,
  isWaitingCorrection,
  isWaitingShare,
  memoryLink,
  memoryPath,
} from "../../lib/memories.js";
import { html, useLayoutEffect } from "../../lib/ui.js";
import { Difference } from "../../parts/difference.js";
import { Card, Json } from "../../parts/layout.js";
import { Citation, MemoryLink, Standing, Tags, Time, TrackRecord } from "../../parts/marks.js";
import { Loaded } from "../../parts/states.js";
import { ChangedFields } from "../memory/versions.js";
import { Withdrawal, restatedBy } from "./restatement.js";

const LISTED = 5;

/** `onShown` gets the evidence on display, with the ledger seq at which it was read. */
export function Case({ memory, twins, version, buttons, answers, onShown }) {
  const evidence = useLoad((signal) => evidenceOn(memory, signal), [version]);
  useLayoutEffect(() => {
    if (evidence.data) onShown(evidence.data);
  }, [evidence.data]);
  const [closest] = evidence.data?.rivals ?? [];
  const about = html`${space(memory)} · <${Time} of=${memory.known_at} /> · <a href=${memoryLink(memory.memory_id)}>Open</a>`;
  return html`<${Card} title="${capital(memory.kind)} by ${who(memory)}" about=${about} actions=${buttons}>
    <div class="case">
      ${!mayJudge(useMe(), memory) && html`<p class="banner">You wrote this, so another person must judge it.</p>`}
      ${evidence.data && html`<${Request} memory=${memory} ...${evidence.data} />`}
      ${
        evidence.data?.restates &&
        html`<div class="banner">
          <span>It seems to restate a withdrawn memory. Is it the same claim?</span>
          <span class="actions">${answers}</span>
        </div>`
      }
      <div class="beside">
        <div class="claim">
          <h3>Under review</h3>
          <${Difference} before=${closest?.other.text ?? memory.text} after=${memory.text} hide="removed" />
          ${memory.summary && html`<p class="prose quiet" dir="auto">${memory.summary}</p>`}
          ${closest && memory.corrects && html`<${ChangedFields} before=${closest.other} after=${memory} />`}
          ${memory.payload !== null && html`<${Json} value=${memory.payload} />`}
          <${Byline} memory=${memory} />
        </div>
        ${
          closest &&
          html`<div class="stack">
            ${evidence.data.rivals.map((rival) => html`<${Rival} ...${rival} memory=${memory} />`)}
          </div>`
        }
      </div>
      <${Loaded} from=${evidence}>${(found) => html`<${Grounds} ...${found} twins=${twins} />`}<//>
    </div>
  <//>`;
}

function Request({ memory, original, authorWithdraws }) {
  const say = (text) => html`<p class="banner">${text}</p>`;
  const asker = who(memory.written_by ?? memory);
  if (isWaitingCorrection(memory))
    return say(`${asker} asks to correct a memory. Verify agrees, and replaces it.`);
  if (isWaitingShare(memory)) {
    const from = original ? ` from “${space(original)}”` : "";
    return say(`${asker} asks to share this${from} to “${space(memory)}”. Verify agrees.`);
  }
  return (
    authorWithdraws &&
    say(
      "Its author asks to withdraw it. Agree with Retract if it is wrong, or Expire if it no longer matters. " +
        "Verify keeps it.",
    )
  );
}

const Byline = ({ memory, children }) => html`<div class="byline">
  <${Standing} memory=${memory} /><${Tags} of=${memory.symbols} />
  <${Citation} memory=${memory} />
  ${memory.source && html`<span>${memory.source}</span>`}
  ${memory.confidence !== null && html`<span>confidence ${memory.confidence}</span>`}
  <${TrackRecord} memory=${memory} />
  ${children}
</div>`;

const Rival = ({ relation, other, memory, withdrawal, correction }) => html`<div class="claim">
  <h3>${relation} · <a href=${memoryLink(other.memory_id)}>Open</a></h3>
  <${Difference} before=${other.text} after=${memory.text} hide="added" />
  ${withdrawal && html`<${Withdrawal} withdrawal=${withdrawal} correction=${correction} />`}
  <${Byline} memory=${other}><span>${who(other)}</span><//>
</div>`;

const causeOf = (event, restates) =>
  event.other_memory_id === restates
    ? "When it was stored, it said what a withdrawn memory had said."
    : "A memory that it rests on was withdrawn.";

function Grounds({ restates, doubts, rivals, sources, similar, twins }) {
  const listed = (title, memories) =>
    memories.length > 0 &&
    html`<h3>${title}</h3>
      <ul class="listed">
        ${memories.map((other) => html`<li><${MemoryLink} memory=${other} /><${Standing} memory=${other} /></li>`)}
      </ul>`;
  return html`
    <h3>Why it waits</h3>
    ${doubts.map(
      (event) => html`<blockquote>
        <p class="prose" dir="auto">${event.reason ?? causeOf(event, restates)}</p>
        <p class="quiet">${who(event.actor)} · <${Time} of=${event.known_at} /></p>
      </blockquote>`,
    )}
    ${
      !doubts.length &&
      html`<p class="quiet">
        A policy holds it, or its author asked for review.${!rivals.length && " No conflict was found."}
      </p>`
    }
    ${
      twins.length > 0 &&
      html`<h3>The same text also waits from</h3>
      <ul class="listed">
        ${twins.map(
          (twin) =>
            html`<li><a href=${memoryLink(twin.memory_id)}>${who(twin)}</a><${Time} of=${twin.known_at} /></li>`,
        )}
      </ul>`
    }
    ${listed("It rests on", sources)} ${listed("Similar memories", similar)}
  `;
}

async function evidenceOn(memory, signal) {
  const { memory_id, fact_key, valid_from } = memory;
  const [{ events, basis }, { related, basis: linksBasis }, facts, corrected, sources, share] =
    await Promise.all([
      historyOf(memory_id, {}, signal),
      api.get(memoryPath(memory_id, "related"), { relationship_type: ["CONTRADICTS", "SIMILAR_TO"] }, signal),
      fact_key && api.get("v1/facts", { fact_key, valid_at: valid_from }, signal),
      byIds([memory.corrects], {}, signal),
      byIds(memory.derived_from.slice(0, LISTED), {}, signal),
      isWaitingShare(memory) && shareOf(memory, signal),
    ]);
  const sinceVerified = events.slice(events.findLastIndex((event) => event.status === "verified") + 1);
  const restated = await restatedBy(memory, sinceVerified, signal);
  const seen = new Set([
    memory_id,
    memory.copy_of,
    restated?.other.memory_id,
    restated?.correction?.memory_id,
  ]);
  const fresh = (memories) =>
    memories.filter((other) => !seen.has(other.memory_id) && seen.add(other.memory_id));
  const linked = (type) =>
    related.filter((edge) => edge.relationship_type === type).map((edge) => edge.memory);
  const rivals = [
    ["It corrects", corrected],
    ["Conflicts with", linked("CONTRADICTS")],
    ["The same fact", facts?.memories ?? []],
  ].flatMap(([relation, memories]) => fresh(memories).map((other) => ({ relation, other })));
  if (restated) rivals.unshift({ relation: "Withdrawn", ...restated });
  const doubts = sinceVerified.filter(
    (event) => event.type === "memory.disputed" || (event.reason && event.status === "pending"),
  );
  // An author's retraction or expiry of a protected memory is recorded as the author's own dispute.
  const isByAuthor = ({ type, actor, reason, other_memory_id }) =>
    type === "memory.disputed" && reason && !other_memory_id && isSame(actor, memory);
  return {
    id: memory_id,
    seq: Math.min(basis.as_of_seq, linksBasis.as_of_seq),
    original: share.original,
    restates: restated?.other.memory_id,
    authorWithdraws: doubts.some(isByAuthor),
    doubts: [...(share.reasons ?? []), ...doubts],
    rivals: rivals.slice(0, LISTED),
    sources,
    similar: fresh(linked("SIMILAR_TO")).filter((other) => !memory.derived_from.includes(other.memory_id)),
  };
}

/** The memory that was shared, whose history holds the reason given for sharing it. */
async function shareOf({ memory_id, copy_of }, signal) {
  const [[original], { events }] = await Promise.all([
    byIds([copy_of], {}, signal),
    historyOf(copy_of, {}, signal),
  ]);
  return { original, reasons: events.filter((event) => event.other_memory_id === memory_id && event.reason) };
}
