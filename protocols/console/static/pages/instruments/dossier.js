// What was known of one company at the slider's time.
import { api } from "../../lib/api.js";
import { count, date, minute, number, who } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { may, useMe } from "../../lib/me.js";
import { pointOfView } from "../../lib/memories.js";
import { instrumentLink, link, wayBack } from "../../lib/router.js";
import { html, useState } from "../../lib/ui.js";
import { Card, Facts, Heading } from "../../parts/layout.js";
import { Citation, MemoryLink, Standing, Tags, Time, TrackRecord } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Vantage, isPresent } from "../../parts/vantage.js";
import { DocumentTable } from "../documents/table.js";
import { TimeSlider } from "../memories/time-slider.js";
import { Unlink, matchedWords } from "./links.js";
import { Listing, nameOf, otherNames } from "./list.js";
import { Renames } from "./renames.js";

const SECTIONS = {
  facts: "Facts",
  observations: "Observations and notes",
  conclusions: "Conclusions",
  decisions: "Decisions",
  lessons: "Lessons",
};

/** Null if the company was not known yet at a time in the past. */
async function dossierOf(id, at, signal) {
  try {
    const dossier = await api.get(api.path`v1/instruments/${id}/dossier`, at, signal);
    const { versions } = await api.get(api.path`v1/instruments/${id}`, dossier.basis, signal);
    return { ...dossier, versions };
  } catch (error) {
    if (error.status === 404 && at.as_of) return null;
    throw error;
  }
}

export function DossierPage({ id, params }) {
  const at = pointOfView(params);
  const loading = useLoad((signal) => dossierOf(id, at, signal), [at]);
  const instrument = loading.data?.instrument;
  const [unlinking, setUnlinking] = useState(null);
  const mayMend = may(useMe(), "judge") && isPresent(at);
  const marks = instrument
    ? html`<span class="marks">
      <${Tags} of=${[instrument.symbol]} /><${Listing} status=${instrument.status} />${otherNames(instrument)}
    </span>`
    : "\u00a0"; // Keeps the slider from moving under the pointer.
  return html`
    <${Heading} title=${instrument ? nameOf(instrument) : id} about=${marks} back=${wayBack("instruments", at)}>
      <a class="button" href=${link("memories", { ...at, about: id })}>All its memories</a>
    <//>
    <${TimeSlider} params=${params} filters=${{ about: id }} />
    ${loading.data && html`<${Vantage} at=${at} basis=${loading.data.basis} now=${instrumentLink(id)} />`}
    <${Loaded} from=${loading}>
      ${(dossier) =>
        dossier
          ? html`<${Dossier} dossier=${dossier} at=${at} onUnlink=${mayMend && setUnlinking} />`
          : html`<div class="card">
            <${Empty} title="Not known then">The security master did not have this company yet. Move the time later.<//>
          </div>`}
    <//>
    ${unlinking && html`<${Unlink} ...${unlinking} onDone=${loading.reload} onClose=${() => setUnlinking(null)} />`}
  `;
}

function Dossier({ dossier, at, onUnlink }) {
  const { instrument, documents, totals, named_with, versions } = dossier;
  const about = instrument.instrument_id;
  const classes = [about, ...instrument.share_classes];

  function row(memory) {
    const linked = memory.instruments.find(({ instrument_id }) => classes.includes(instrument_id));
    const unlink = () => onUnlink({ memory, linked });
    return html`<li key=${memory.memory_id}>
      <div>
        <${MemoryLink} memory=${memory} at=${at} />
        <p class="byline">
          ${memory.status !== "active" && html`<${Standing} memory=${memory} />`}
          <${Citation} memory=${memory} at=${at} />
          <span><${Time} of=${memory.known_at} show=${date} /> · ${who(memory)}${linked && ` · ${matchedWords(linked)}`}</span>
          <${TrackRecord} memory=${memory} />
        </p>
      </div>
      ${onUnlink && linked && html`<button type="button" class="plain" onClick=${unlink}>Wrong link</button>`}
    </li>`;
  }

  const rest = (name, href) =>
    totals[name] > dossier[name].length &&
    html`<span class="quiet">The latest ${dossier[name].length} of ${number(totals[name])}</span><a href=${href}>See more</a>`;
  const kinds = { conclusions: "conclusion", decisions: "decision", lessons: "lesson" };
  const sections = Object.entries(SECTIONS)
    .filter(([name]) => dossier[name].length)
    .map(
      ([name, title]) => html`<${Card}
        key=${name}
        title=${title}
        actions=${rest(name, link("memories", { ...at, about, kind: kinds[name] }))}
      >
        <ul class="rows mendable">${dossier[name].map(row)}</ul>
      <//>`,
    );
  const companion = (other) => html`<li>
    <a dir="auto" href=${instrumentLink(other.instrument_id, at)}>${other.name ?? other.symbol}</a>
    <span class="quiet figure">${count(other.memories, "time")}</span>
  </li>`;
  return html`<div class="split">
    <div class="stack">
      ${sections}
      ${
        documents.length > 0 &&
        html`<${Card} title="Documents" actions=${rest("documents", link("documents", { ...at, about }))}>
          <${DocumentTable} documents=${documents} at=${at} isBrief />
        <//>`
      }
      ${
        !sections.length &&
        !documents.length &&
        html`<div class="card">
          <${Empty} title="Nothing is known of it">No memory that you can read named it by ${minute(dossier.basis.as_of)}.<//>
        </div>`
      }
    </div>
    <div class="stack">
      <${Renames} versions=${versions} />
      <${Details} instrument=${instrument} at=${at} />
      ${
        named_with.length > 0 &&
        html`<${Card} title="Often named with"><ul class="listed inset">${named_with.map(companion)}</ul><//>`
      }
    </div>
  </div>`;
}

function Details({ instrument, at }) {
  const classes = instrument.share_classes.map((id) => html`<a href=${instrumentLink(id, at)}>${id}</a>`);
  const facts = {
    Also: instrument.names.slice(1).join(" · "),
    Sector: instrument.sector,
    Exchange: instrument.exchange,
    CIK: instrument.cik,
    ISIN: instrument.isin,
    FIGI: instrument.figi,
    CUSIP: instrument.cusip,
    "Other classes": classes.length > 0 && html`<span class="marks">${classes}</span>`,
    Id: html`<code>${instrument.instrument_id}</code>`,
  };
  return html`<${Card} title="Details"><${Facts} of=${facts} /><//>`;
}
