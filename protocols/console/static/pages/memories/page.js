import { api } from "../../lib/api.js";
import { count, minute } from "../../lib/format.js";
import { useLoad, usePages } from "../../lib/loading.js";
import { pointOfView } from "../../lib/memories.js";
import { useExtent } from "../../lib/place.js";
import { adjust, runLink } from "../../lib/router.js";
import { html, useRef } from "../../lib/ui.js";
import { Select } from "../../parts/fields.js";
import { Card, Heading } from "../../parts/layout.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Filters, filtersIn } from "./filters.js";
import { MemoryTable } from "./table.js";
import { TimeSlider } from "./time-slider.js";

const PAGE = 50;
const MOST_HITS = 1000;
const ORDERS = [
  ["", "Newest first"],
  ["oldest", "Oldest first"],
  ["best_outcome", "Best outcome"],
  ["worst_outcome", "Worst outcome"],
];

export function MemoriesPage({ params }) {
  const filters = filtersIn(params);
  const run = params.run_id && { href: runLink(params.run_id), label: "Back to the run" };
  const results = useRef();
  return html`
    <${Heading} title=${run ? "Memories in a run" : "Memories"} back=${run} />
    <${Filters} params=${params} onRepeat=${() => results.current.busy || results.current.reload()} />
    <${TimeSlider} params=${params} filters=${filters} />
    <${params.q ? Hits : Listing} params=${params} filters=${filters} loading=${results} />
  `;
}

function Listing({ params, filters, loading }) {
  const at = pointOfView(params);
  const pages = usePages("v1/memories", "memories", { ...filters, ...at, order: params.order, limit: PAGE });
  loading.current = pages;
  const reorder = ({ target }) => adjust({ order: target.value });
  const isNarrowed = params.as_of || Object.keys(filters).length > 0;
  return html`<${Card}
    title=${pages.data ? count(pages.data.total, "memory", "memories") + known(params, pages.data) : "Results"}
    actions=${html`<${Select} label="Order" options=${ORDERS} value=${params.order ?? ""} onChange=${reorder} />`}
  >
    <${Loaded} from=${pages}>
      ${(page) =>
        html`<${MemoryTable}
          ...${page}
          at=${at}
          more=${pages.more}
          empty=${isNarrowed ? noMatch(params) : NOTHING_YET}
        />`}
    <//>
  <//>`;
}

function Hits({ params, filters, loading }) {
  const at = pointOfView(params);
  const [limit, setLimit] = useExtent(JSON.stringify([params.q, filters, at]), PAGE);
  const request = { ...filters, ...at, query: params.q, limit };
  const hits = useLoad((signal) => api.ask("v1/search", request, signal), request);
  loading.current = hits;
  const found = hits.data?.results.map((result) => result.memory);
  const more = found?.length === limit && limit < MOST_HITS ? () => setLimit(limit + PAGE) : null;
  return html`<${Card}
    title=${found ? count(found.length, "best match", "best matches") + known(params, hits.data) : "Results"}
  >
    <${Loaded} from=${hits}>
      ${({ basis }) =>
        html`<${MemoryTable} memories=${found} basis=${basis} at=${at} more=${more} empty=${noMatch(params)} />`}
    <//>
  <//>`;
}

const known = (params, { basis }) => (params.as_of ? ` as of ${minute(basis.as_of)}` : "");

const noMatch = ({ as_of }) => html`<${Empty} title="Nothing matches">
  ${as_of ? "Move the time later, or clear a filter." : "Try other words, or clear a filter."}
<//>`;
const NOTHING_YET = html`<${Empty} title="No memories yet">
  Store one with <code>finagent-memory store "…"</code>, or load a file with <code>finagent-memory import</code>.
<//>`;
