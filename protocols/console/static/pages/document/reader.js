// One page of a document. A document without pages is read in parts of a fixed number of passages.
import { allPages } from "../../lib/api.js";
import { documentPath } from "../../lib/documents.js";
import { number } from "../../lib/format.js";
import { useShortcuts } from "../../lib/keyboard.js";
import { useLoad } from "../../lib/loading.js";
import { STATUSES, WITHDRAWN, memoryLink } from "../../lib/memories.js";
import { adjust } from "../../lib/router.js";
import { html, useEffect, useRef } from "../../lib/ui.js";
import { Input, following } from "../../parts/fields.js";
import { Card } from "../../parts/layout.js";
import { Badge, Standing, TrackRecord } from "../../parts/marks.js";
import { PassageText } from "../../parts/passage-text.js";
import { Empty, Loaded } from "../../parts/states.js";

const AROUND = 10;
const PART = 2 * AROUND + 1;

export function Reader({ document, params, at }) {
  const { document_id, pages, basis } = document;
  const [unit, last] = pages ? ["Page", pages] : ["Part", Math.ceil(document.passages / PART)];
  const marked = Number.parseInt(params.position);
  const within = (page) => Math.min(last, Math.max(1, page || 1));
  const page = within(Number.parseInt(params.page) || (!pages && Math.floor(marked / PART) + 1));
  const place = pages ? { page } : { position: (page - 1) * PART + AROUND, around: AROUND };
  const query = { ...at, ...place, status: STATUSES, limit: 1000 };
  const loading = useLoad(
    (signal) => allPages(documentPath(document_id, "passages"), "passages", query, signal),
    [query, basis],
  );

  const turnTo = (to) => within(to) !== page && adjust({ page: within(to) }, { replace: true });
  useShortcuts({ n: () => turnTo(page + 1), p: () => turnTo(page - 1) });
  // Not `disabled`, which would drop the keyboard's focus on reaching either end.
  const turn = (label, key, to) => html`<button
    type="button"
    aria-keyshortcuts=${key}
    aria-disabled=${within(to) === page}
    onClick=${() => turnTo(to)}
  >
    ${label}<kbd aria-hidden="true">${key}</kbd>
  </button>`;
  const actions = html`
    <${Input}
      label="Go to"
      type="number"
      min="1"
      max=${last}
      control=${following(String(page))}
      onChange=${({ target }) => turnTo(Math.trunc(target.valueAsNumber))}
    />
    ${turn("Previous", "p", page - 1)} ${turn("Next", "n", page + 1)}
  `;
  const passage = (memory) => html`<${Passage}
    key=${memory.memory_id}
    memory=${memory}
    usual=${document.status}
    isMarked=${memory.document.position === marked}
    at=${at}
  />`;
  return html`<${Card} title="${unit} ${number(page)} of ${number(last)}" actions=${last > 1 && actions}>
    <${Loaded} from=${loading}>
      ${({ passages }) =>
        passages.length
          ? html`<ol class="passages" aria-label="Passages">${passages.map(passage)}</ol>`
          : html`<${Empty}>There is no text here. It was blank or scanned, or has been forgotten.<//>`}
    <//>
  <//>`;
}

function Passage({ memory, usual, isMarked, at }) {
  const item = useRef();
  useEffect(() => {
    if (isMarked) item.current?.scrollIntoView({ block: "nearest" });
  }, [isMarked]);
  const { section, position } = memory.document;
  return html`<li ref=${item} aria-current=${isMarked && "location"} class=${WITHDRAWN.includes(memory.status) ? "withdrawn" : ""}>
    <${PassageText} text=${memory.text} section=${section} />
    <p class="byline">
      <a href=${memoryLink(memory.memory_id, at)}>Passage ${position + 1}</a>
      ${section && html`<bdi>${section}</bdi>`}
      ${memory.status !== usual && html`<${Standing} memory=${memory} />`}
      ${memory.corrects && html`<${Badge} tone="outline">a correction<//>`}
      <${TrackRecord} memory=${memory} />
    </p>
  </li>`;
}
