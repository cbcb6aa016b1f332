// The memories that cite any passage of a document, or any copy or version of one.
import { api } from "../../lib/api.js";
import { pageOrPosition, passageLink } from "../../lib/documents.js";
import { who } from "../../lib/format.js";
import { usePaged } from "../../lib/loading.js";
import { EVERY_STATE, IDS_PER_URL, distinct } from "../../lib/memories.js";
import { html } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { MemoryLink, Standing, Time, TrackRecord } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";

const PASSAGES = 1000;
const CITERS = 100;

export function Citations({ document: { document_id, basis }, at }) {
  const list = (query, signal) => api.get("v1/memories", { ...at, ...EVERY_STATE, ...query }, signal);

  /** A cursor holds the next passages to ask about, and the questions whose answers have further pages. */
  async function fetchPage(cursor, signal) {
    let { questions = [], after } = cursor ?? {};
    if (!questions.length) {
      const page = await list({ document_id, limit: PASSAGES, cursor: after }, signal);
      after = page.next_cursor;
      questions = Array.from({ length: Math.ceil(page.memories.length / IDS_PER_URL) }, (_, index) => ({
        passages: page.memories.slice(index * IDS_PER_URL, (index + 1) * IDS_PER_URL),
      }));
    }
    const answers = await Promise.all(
      questions.map(async ({ passages, cursor }) => {
        const places = new Map(passages.map((passage) => [passage.memory_id, passage.document]));
        const page = await list({ derived_from: [...places.keys()], limit: CITERS, cursor }, signal);
        const citations = page.memories.flatMap((memory) =>
          memory.derived_from.filter((id) => places.has(id)).map((id) => ({ memory, place: places.get(id) })),
        );
        return { passages, cursor: page.next_cursor, citations };
      }),
    );
    const open = answers.filter((answer) => answer.cursor);
    return {
      citations: answers.flatMap((answer) => answer.citations),
      next_cursor: open.length || after ? { questions: open, after } : null,
    };
  }

  const pages = usePaged(fetchPage, "citations", [document_id, at], basis);

  function table({ citations, next_cursor }) {
    const byMemory = Map.groupBy(citations, ({ memory }) => memory.memory_id);
    const citers = distinct(citations.map(({ memory }) => memory))
      .filter((memory) => !byMemory.has(memory.copy_of))
      .sort((a, b) => Date.parse(b.known_at) - Date.parse(a.known_at));
    const cited = ({ memory_id }) =>
      [...new Map(byMemory.get(memory_id).map(({ place }) => [pageOrPosition(place), place]))].map(
        ([label, place]) => html`<a href=${passageLink(place, at)}>${label}</a>`,
      );
    const summary = (memory) => html`
      <${MemoryLink} memory=${memory} at=${at} />
      <div class="byline">${memory.kind} by ${who(memory)} · cites ${cited(memory)}</div>
    `;
    const columns = [
      ["Memory", summary, "wide"],
      ["Status", (memory) => html`<${Standing} memory=${memory} />`],
      ["Known", (memory) => html`<${Time} of=${memory.known_at} />`],
      ["Outcome", (memory) => html`<${TrackRecord} memory=${memory} />`, "figure"],
    ];
    const nobody = next_cursor ? "Nothing cites the passages that were checked so far." : "Nothing cites it.";
    return html`<${Table}
      label="Cited by"
      columns=${columns}
      rows=${citers}
      id=${(memory) => memory.memory_id}
      more=${pages.more}
      empty=${html`<${Empty}>${nobody}<//>`}
    />`;
  }

  return html`<${Card} title="Who cited it" about=${!at.run_id && "In the real data. What runs cited stays in each run."}>
    <${Loaded} from=${pages}>${table}<//>
  <//>`;
}
