import { count, date, minute } from "../../lib/format.js";
import { useGet, usePages } from "../../lib/loading.js";
import { may, useMe } from "../../lib/me.js";
import { EVERY_STATE, pointOfView } from "../../lib/memories.js";
import { adjust, link } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Check } from "../../parts/fields.js";
import { Finder } from "../../parts/finder.js";
import { Card, Heading } from "../../parts/layout.js";
import { Empty, Loaded } from "../../parts/states.js";
import { isPresent } from "../../parts/vantage.js";
import { TimeSlider } from "../memories/time-slider.js";
import { DropZone } from "./drop-zone.js";
import { DocumentTable } from "./table.js";

const PAGE = 50;

export function DocumentsPage({ params, waiting }) {
  const at = pointOfView(params);
  const title = params.q?.trim();
  const filters = { about: params.about, ...(!params.served && EVERY_STATE) };
  const pages = usePages("v1/documents", "documents", { ...filters, ...at, title, limit: PAGE });
  const mayAdd = may(useMe(), "write") && isPresent(at);
  const known = params.as_of && pages.data ? ` as of ${minute(pages.data.basis.as_of)}` : "";
  const actions = html`
    ${params.about && html`<a href=${link("documents", at)}>Not only those about ${params.about}</a>`}
    <${Check}
      label="Only those in force"
      checked=${Boolean(params.served)}
      onChange=${({ target }) => adjust({ served: target.checked ? "yes" : "" })}
    />
  `;
  const empty =
    title || params.as_of || params.served || params.about
      ? html`<${Empty} title="No document matches">
        Try whole words of its title or a later time, or${" "}
        <a href=${link("memories", { ...at, q: title })}>search the text of the passages</a>.
      <//>`
      : html`<${Empty} title="No documents yet">
        Drop one above, or load a folder with <code>finagent-memory import</code>.
      <//>`;
  return html`
    <${Heading} title="Documents" about="Filings, transcripts and notes. A search of Memories finds their passages." />
    <${Finder} label="Find by words of the title" text=${params.q} />
    <${Slider} params=${params} />
    ${mayAdd && html`<${DropZone} onStored=${waiting.reload} />`}
    <${Card} title=${pages.data ? count(pages.data.total, "document") + known : "Results"} actions=${actions}>
      <${Loaded} from=${pages}>
        ${({ documents }) => html`<${DocumentTable} documents=${documents} at=${at} more=${pages.more} empty=${empty} />`}
      <//>
    <//>
  `;
}

/** No filter selects all passages. The bars count those of a short list that spans days, or else every memory. */
function Slider({ params }) {
  const { about, run_id } = params;
  const { data } = useGet("v1/documents", { ...EVERY_STATE, about, run_id, limit: PAGE });
  if (!data || !(data.total || params.as_of)) return null;
  const days = new Set(data.documents.map((one) => date(one.known_at)));
  const document_id = data.next_cursor || days.size < 2 ? null : data.documents.map((one) => one.document_id);
  return html`<${TimeSlider} params=${params} filters=${{ about, document_id }} />`;
}
