import { api } from "../../lib/api.js";
import { documentLink, documentPath } from "../../lib/documents.js";
import { number, space, who } from "../../lib/format.js";
import { useGet, useLoad } from "../../lib/loading.js";
import { pointOfView } from "../../lib/memories.js";
import { link, wayBack } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Card, Facts, Heading } from "../../parts/layout.js";
import { Standing, Tags, Time } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Vantage, isPresent } from "../../parts/vantage.js";
import { DocumentActions } from "./actions.js";
import { Citations } from "./citations.js";
import { Reader } from "./reader.js";

export function DocumentPage({ id, params, waiting }) {
  const at = pointOfView(params);
  const loading = useGet(documentPath(id), at);
  const document = loading.data;

  function changed() {
    loading.reload();
    waiting.reload();
  }

  const now = documentLink(id, { page: params.page, position: params.position });
  return html`
    <${Heading} title=${document?.title ?? "Document"} back=${wayBack("documents", at)}>
      ${document && isPresent(at) && html`<${DocumentActions} document=${document} onChanged=${changed} />`}
    <//>
    <${Vantage} at=${at} basis=${document?.basis} now=${now} />
    <${Loaded} from=${loading}>
      ${(document) => html`<div class="split reading">
        <div class="stack">
          ${document.validity === "superseded" && html`<p class="banner">An amendment has replaced this document.</p>`}
          <${Reader} document=${document} params=${params} at=${at} />
          <${Citations} document=${document} at=${at} />
        </div>
        <div class="stack">
          <${Card} title="Details" actions=${html`<a href=${passagesLink(id, at)}>Search in it</a>`}>
            <${DocumentFacts} document=${document} />
          <//>
          <${Amendments} document=${document} at=${at} />
        </div>
      </div>`}
    <//>
  `;
}

const passagesLink = (document_id, at) =>
  link("memories", { ...at, document_id, status: "any", validity: "any" });

export function DocumentFacts({ document }) {
  const facts = {
    Status: html`<${Standing} memory=${document} />`,
    Known: html`<${Time} of=${document.known_at} />`,
    "Stored by": who(document),
    Space: space(document),
    Symbols:
      document.symbols.length > 0 && html`<span class="marks"><${Tags} of=${document.symbols} /></span>`,
    Keywords: document.keywords.join(", "),
    Source: document.source,
    Format: document.format,
    Pages: document.pages && number(document.pages),
    Passages: number(document.passages),
    Id: html`<code>${document.document_id}</code>`,
  };
  return html`<${Facts} of=${facts} />`;
}

function Amendments({ document: { amends, amendments, basis }, at }) {
  const ids = [amends, ...amendments].filter(Boolean);
  const others = useLoad(
    (signal) => Promise.all(ids.map((id) => api.get(documentPath(id), at, signal))),
    [ids, basis],
  );
  const item = (other) => html`<li>
    <p class="quiet">${other.document_id === amends ? "It amends" : "Amended by"}</p>
    <a class="memory-link" dir="auto" href=${documentLink(other.document_id, at)}>${other.title}</a>
    <p class="byline"><${Standing} memory=${other} /><${Time} of=${other.known_at} /></p>
  </li>`;
  return html`<${Card} title="Amendments">
    <${Loaded} from=${others}>
      ${(found) => (found.length ? html`<ul class="rows">${found.map(item)}</ul>` : html`<${Empty}>None is known.<//>`)}
    <//>
  <//>`;
}
