import { documentLink } from "../../lib/documents.js";
import { number, space, who } from "../../lib/format.js";
import { html } from "../../lib/ui.js";
import { Badge, Standing, Tags, Time } from "../../parts/marks.js";
import { Table } from "../../parts/table.js";

export function DocumentTable({ documents, at, more, empty, isBrief }) {
  const summary = (document) => html`
    <a class="memory-link" dir="auto" href=${documentLink(document.document_id, at)}>${document.title}</a>
    <div class="byline">
      <${Tags} of=${document.symbols.slice(0, 5)} />
      ${document.amends && html`<${Badge} tone="outline">amendment<//>`}
      <span>${who(document)} · <span title=${space(document)}>${document.visibility}</span></span>
    </div>
  `;
  const columns = [
    ["Document", summary, "wide"],
    ["Status", (document) => html`<${Standing} memory=${document} />`],
    ["Known", (document) => html`<${Time} of=${document.known_at} />`],
    !isBrief && ["Format", (document) => document.format],
    ["Pages", ({ pages }) => pages && number(pages), "figure"],
    !isBrief && ["Passages", ({ passages }) => number(passages), "figure"],
  ];
  return html`<${Table}
    label="Documents"
    columns=${columns}
    rows=${documents}
    id=${(document) => document.document_id}
    more=${more}
    empty=${empty}
  />`;
}
