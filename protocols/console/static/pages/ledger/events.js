import { number, second, shortId, who } from "../../lib/format.js";
import { memoryLink } from "../../lib/memories.js";
import { link } from "../../lib/router.js";
import { html, useState } from "../../lib/ui.js";
import { Dialog } from "../../parts/dialog.js";
import { Card, Facts, Json } from "../../parts/layout.js";
import { Time } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { EventFilters, useEvents } from "./filters.js";

export function Events({ params }) {
  const pages = useEvents(params);
  const [opened, setOpened] = useState(null);
  const columns = [
    ["Seq", (event) => number(event.seq), "figure"],
    [
      "Event",
      (event) =>
        html`<button type="button" class="plain" onClick=${() => setOpened(event)}>${event.type}</button>`,
      "wide",
    ],
    ["By", (event) => html`${who(event.actor)} <span class="quiet">${event.role}</span>`],
    ["Subject", (event) => html`<${Subject} event=${event} runId=${params.run_id} />`],
    ["Recorded", (event) => html`<${Time} of=${event.recorded_at} show=${second} />`],
    ["Hash", (event) => html`<code>${event.hash.slice(0, 10)}</code>`],
  ];
  const actions = html`<button type="button" onClick=${pages.reload}>Refresh</button>`;
  const empty = html`<${Empty}>
    ${pages.more ? "None among the latest events. Older ones may hold some." : "No such event has happened."}
  <//>`;
  const order = params.seq ? `From event ${params.seq} back` : "Newest first";
  const about = `${order}${params.run_id ? ", in a run's own ledger" : ""}. The ledger holds no content.`;
  return html`<${Card} title="Events" about=${about} actions=${actions}>
    <${EventFilters} params=${params} />
    <${Loaded} from=${pages}>
      ${({ events }) =>
        html`<${Table}
          label="Events"
          columns=${columns}
          rows=${events}
          id=${(event) => event.seq}
          current=${Number(params.seq)}
          more=${pages.more}
          empty=${empty}
        />`}
    <//>
    ${opened && html`<${Sealed} event=${opened} onClose=${() => setOpened(null)} />`}
  <//>`;
}

function Subject({ event: { type, subject, facts }, runId }) {
  const name = html`<code title=${subject}>${shortId(subject)}</code>`;
  const memoryId = type.startsWith("memory.") ? subject : facts.memory_id;
  return memoryId ? html`<a href=${memoryLink(memoryId, { run_id: runId })}>${name}</a>` : name;
}

function Sealed({ event, onClose }) {
  const facts = {
    Subject: html`<code>${event.subject}</code>${" "}
      <a href=${link("ledger", { subject: event.subject })} onClick=${onClose}>Its events</a>`,
    Space: event.space,
    Known: html`<${Time} of=${event.known_at} show=${second} />`,
    Key: event.key_id && html`<code>${event.key_id}</code>`,
    Digest: event.digest && html`<code>${event.digest}</code>`,
    Hash: html`<code>${event.hash}</code>`,
  };
  return html`<${Dialog} title="Event ${event.seq}: ${event.type}" onClose=${onClose}>
    <${Facts} of=${facts} />
    ${Object.keys(event.facts).length > 0 && html`<${Json} value=${event.facts} />`}
    <div class="actions"><button type="button" onClick=${onClose}>Close</button></div>
  <//>`;
}
