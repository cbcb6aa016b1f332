import { api } from "../../lib/api.js";
import { documentLink } from "../../lib/documents.js";
import { count, excerpt, space, who } from "../../lib/format.js";
import { useLoad, usePaged } from "../../lib/loading.js";
import { byIds, wording } from "../../lib/memories.js";
import { adjust } from "../../lib/router.js";
import { html, useState } from "../../lib/ui.js";
import { FormDialog } from "../../parts/dialog.js";
import { Check, Input, Reason, following } from "../../parts/fields.js";
import { Card } from "../../parts/layout.js";
import { Badge, MemoryLink, Time } from "../../parts/marks.js";
import { announce } from "../../parts/notices.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";

const PAGE = 50;
const SCANNED = 1000;
const MOST_READS = 4;
const MOST_COPIES = 3;
const ID = /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}/g;

/** Adds each tombstone's `memory`, unless that was forgotten. */
async function withMemories(tombstones, signal) {
  const memories = await byIds(
    tombstones.map((tombstone) => tombstone.memory_id),
    {},
    signal,
  );
  const found = new Map(memories.map((memory) => [memory.memory_id, memory]));
  return tombstones.map((tombstone) => ({ ...tombstone, memory: found.get(tombstone.memory_id) }));
}

const actOf = ({ known_at, cause, left_by }) => JSON.stringify([known_at, cause, left_by]);

/** As `withMemories`, but of the many that one withdrawal of a document left, only the first is kept and read. */
async function onePerDocument(tombstones, signal) {
  const acts = [...Map.groupBy(tombstones, actOf).values()].filter((act) => act.length > MOST_COPIES);
  const ends = await withMemories(
    acts.flatMap((act) => [act[0], act.at(-1)]),
    signal,
  );
  // Withdrawals that were backdated to one time look like one act, so both ends must be of the same document.
  const documentAt = (index) => (ends[index].memory ? ends[index].memory.document?.document_id : "forgotten");
  const whole = acts.filter(
    (_, index) => documentAt(2 * index) && documentAt(2 * index) === documentAt(2 * index + 1),
  );
  const [firsts, dropped] = [
    new Set(whole.map((act) => act[0])),
    new Set(whole.flatMap((act) => act.slice(1))),
  ];
  const kept = tombstones.filter((tombstone) => !dropped.has(tombstone));
  return withMemories(
    kept.map((tombstone) => ({ ...tombstone, isWhole: firsts.has(tombstone) })),
    signal,
  );
}

/** One row for each withdrawal of a document, whose tombstones may have come on several pages. */
function rowsOf(tombstones) {
  const keyOf = (one) =>
    one.memory?.document || one.isWhole ? actOf(one) + one.memory?.document.document_id : one.tombstone_id;
  return [...Map.groupBy(tombstones, keyOf).values()].map((group) => ({
    ...group[0],
    isWhole: group.some(
      (one) => one.isWhole || one.memory?.document?.position !== group[0].memory?.document?.position,
    ),
  }));
}

function Refused({ memory, isWhole }) {
  if (!memory) return html`<span class="quiet">Forgotten</span>`;
  if (!isWhole) return html`<${MemoryLink} memory=${memory} />`;
  const { document_id, title } = memory.document;
  return html`<span class="marks">
    <a class="memory-link" dir="auto" href=${documentLink(document_id)}>${title}</a>
    <${Badge} tone="outline">whole document<//>
  </span>`;
}

/** Reads pages until `enough` tombstones pass `select`. The ledger holds no text, so the service cannot search it. */
async function scan(query, select, enough, signal, reads = Infinity) {
  const tombstones = [];
  let { cursor, limit } = query;
  do {
    const page = await api.get("v1/tombstones", { ...query, cursor, limit }, signal);
    tombstones.push(...(await select(page.tombstones, signal)));
    [cursor, limit] = [page.next_cursor, SCANNED];
  } while (cursor && tombstones.length < enough && --reads);
  return { tombstones, next_cursor: cursor };
}

/** Selects by the ids in `search`, which may be a whole refusal, or else by its words. */
function selector(search) {
  if (!search) return onePerDocument;
  const ids = search.toLowerCase().match(ID);
  const isNamed = ({ tombstone_id, memory_id }) => ids.includes(tombstone_id) || ids.includes(memory_id);
  if (ids) return (page, signal) => withMemories(page.filter(isNamed), signal);
  const words = wording(search).split(" ");
  const matches = ({ memory, left_by }) => {
    const text = wording(`${memory?.text ?? ""} ${memory?.document?.title ?? ""} ${who(left_by)}`);
    return words.every((word) => text.includes(word));
  };
  return async (page, signal) => (await withMemories(page, signal)).filter(matches);
}

export function Tombstones({ params, waiting }) {
  const search = params.q ?? "";
  const query = { include_lifted: Boolean(params.lifted), limit: search ? SCANNED : PAGE };
  const fetchPage = (cursor, signal) =>
    scan({ ...query, cursor }, selector(search), PAGE, signal, search ? Infinity : MOST_READS);
  const pages = usePaged(fetchPage, "tombstones", [query, search], waiting.version);
  const [lifting, setLifting] = useState(null);

  const columns = [
    ["Refused text", (tombstone) => html`<${Refused} ...${tombstone} />`, "wide"],
    ["Cause", (tombstone) => html`<${Badge} tone="bad">${tombstone.cause}<//>`],
    ["Space", space],
    ["Left by", (tombstone) => who(tombstone.left_by)],
    ["When", (tombstone) => html`<${Time} of=${tombstone.known_at} />`],
    [
      "",
      (tombstone) =>
        tombstone.lifted_at
          ? html`<span class="quiet">Lifted <${Time} of=${tombstone.lifted_at} /></span>`
          : html`<button type="button" onClick=${() => setLifting(tombstone)}>Lift</button>`,
    ],
  ];
  const actions = html`
    <${Input}
      type="search"
      label="Find"
      placeholder="Words, or an id"
      control=${following(search)}
      onChange=${({ target }) => adjust({ q: target.value.trim() })}
    />
    <${Check}
      label="Show lifted"
      checked=${query.include_lifted}
      onChange=${({ target }) => adjust({ lifted: target.checked ? "yes" : "" })}
    />
  `;
  const empty = search
    ? html`<${Empty} title="No tombstone matches">Try other words, or show those that were lifted.<//>`
    : html`<${Empty} title="No tombstones">Correcting, retracting or rejecting a memory leaves one.<//>`;
  return html`<${Card}
    title="Tombstones"
    about="Each refuses the text of a withdrawn memory, until it is lifted."
    actions=${actions}
  >
    <${Loaded} from=${pages}>
      ${({ tombstones }) =>
        html`<${Table}
          label="Tombstones"
          columns=${columns}
          rows=${rowsOf(tombstones)}
          id=${(tombstone) => tombstone.tombstone_id}
          more=${pages.more}
          empty=${empty}
        />`}
    <//>
    ${lifting && html`<${Lift} tombstone=${lifting} onLifted=${waiting.reload} onClose=${() => setLifting(null)} />`}
  <//>`;
}

/** As at the write gate, the same words are another claim if they are about another fact, or only other symbols. */
function isSameClaim(one, other) {
  if (!one || !other || wording(one.text) !== wording(other.text)) return false;
  if (one.fact_key && other.fact_key) return one.fact_key === other.fact_key;
  return (
    !one.symbols.length ||
    !other.symbols.length ||
    one.symbols.some((symbol) => other.symbols.includes(symbol))
  );
}

function Lift({ tombstone, onLifted, onClose }) {
  const { tombstone_id, memory, cause, known_at, isWhole } = tombstone;
  // The service itself lifts those that the same withdrawal left in other spaces.
  const isTwin = (other) => other.known_at !== known_at && isSameClaim(memory, other.memory);
  const select = async (page, signal) => (await onePerDocument(page, signal)).filter(isTwin);
  const twins = useLoad(async (signal) =>
    isWhole ? [] : (await scan({ limit: SCANNED }, select, Infinity, signal)).tombstones,
  );

  async function lift({ reason, with_twins }) {
    const lifted = [tombstone, ...(with_twins ? twins.data : [])];
    for (const one of lifted) await api.post(api.path`v1/tombstones/${one.tombstone_id}/lift`, { reason });
    const left = twins.data.length + 1 - lifted.length;
    announce(
      left
        ? `Lifted, but the text is still refused by ${count(left, "other")}.`
        : `Lifted ${count(lifted.length, "tombstone")}.`,
    );
    onLifted();
  }

  const offer = (found) =>
    found.length > 0 &&
    html`<${Check}
      name="with_twins"
      defaultChecked
      label="Also lift ${count(found.length, "other")} with this text (${[...new Set(found.map(space))].join("; ")})"
    />`;
  return html`<${FormDialog}
    title="Lift this tombstone"
    subject=${tombstone_id}
    verb="Lift"
    disabled=${!twins.data}
    onSubmit=${lift}
    onClose=${onClose}
  >
    ${memory && html`<blockquote class="prose" dir="auto">${isWhole ? memory.document.title : excerpt(memory.text)}</blockquote>`}
    ${isWhole && html`<p class="quiet">This lifts the tombstones of all its passages.</p>`}
    <p class="quiet">Agents may store this text again once no tombstone refuses it. The memory itself stays ${cause}.</p>
    <${Loaded} from=${twins}>${offer}<//>
    <${Reason} optional hint="Kept in the ledger." />
  <//>`;
}
