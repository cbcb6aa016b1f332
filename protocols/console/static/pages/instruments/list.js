import { count, minute } from "../../lib/format.js";
import { usePages } from "../../lib/loading.js";
import { pointOfView } from "../../lib/memories.js";
import { adjust, instrumentLink } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Finder } from "../../parts/finder.js";
import { Card, Heading } from "../../parts/layout.js";
import { Badge, Tags } from "../../parts/marks.js";
import { Moment } from "../../parts/moment.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";

const PAGE = 50;
const TONES = { listed: "plain", upcoming: "notice", delisted: "warn" };

export const nameOf = ({ names, symbol }) => names[0] ?? symbol;
export const Listing = ({ status }) => html`<${Badge} tone=${TONES[status]}>${status}<//>`;

/** Not "formerly", since a rename may be announced ahead. */
export function otherNames({ former_names, former_symbols }) {
  const names = [...former_names, ...former_symbols];
  return names.length > 0 && `At other times ${names.join(" · ")}`;
}

export function InstrumentsPage({ params }) {
  const at = pointOfView(params);
  const query = params.q?.trim();
  const pages = usePages("v1/instruments", "instruments", { ...at, query, limit: PAGE });

  function openBest() {
    const [best] = pages.busy ? [] : (pages.data?.instruments ?? []);
    if (best) location.hash = instrumentLink(best.instrument_id, at);
  }

  const company = (instrument) => {
    const others = instrument.names.slice(1);
    return html`
      <a class="memory-link" dir="auto" href=${instrumentLink(instrument.instrument_id, at)}>${nameOf(instrument)}</a>
      ${others.length > 0 && html`<div class="byline">Also ${others.join(" · ")}</div>`}
      <div class="byline">${otherNames(instrument)}</div>
    `;
  };
  const columns = [
    ["Company", company, "wide"],
    ["Symbol", ({ symbol }) => html`<${Tags} of=${[symbol]} />`],
    ["Status", ({ status }) => html`<${Listing} status=${status} />`],
    ["Sector", ({ sector }) => sector],
    ["Exchange", ({ exchange }) => exchange],
  ];
  const empty =
    query || params.as_of
      ? html`<${Empty} title="No company matches">Try part of a name, a symbol or an identifier, or a later time.<//>`
      : html`<${Empty} title="No instruments yet">
        Load a security master with <code>finagent-memory instruments import</code>, and memories link to it by themselves.
      <//>`;
  const known = params.as_of && pages.data ? ` as of ${minute(pages.data.basis.as_of)}` : "";
  const moveTo = (as_of) => adjust({ as_of }, { replace: true });
  return html`
    <${Heading} title="Instruments" about="The security master. Open a company to see all that is known of it." />
    <${Finder} label="Find by any name, symbol or identifier" text=${params.q} onEnter=${openBest} />
    <${Card}
      title=${pages.data ? count(pages.data.total, "instrument") + known : "Results"}
      actions=${html`<${Moment} label="As of (UTC)" time=${params.as_of ?? ""} onTime=${moveTo} />`}
    >
      <${Loaded} from=${pages}>
        ${({ instruments }) => html`<${Table}
          label="Instruments"
          columns=${columns}
          rows=${instruments}
          id=${(instrument) => instrument.instrument_id}
          more=${pages.more}
          empty=${empty}
        />`}
      <//>
    <//>
  `;
}
