import { number, second, shortId, who } from "../../lib/format.js";
import { usePages } from "../../lib/loading.js";
import { memoryLink } from "../../lib/memories.js";
import { adjust } from "../../lib/router.js";
import { html, useState } from "../../lib/ui.js";
import { Dialog } from "../../parts/dialog.js";
import { Select } from "../../parts/fields.js";
import { Card, Facts, Json } from "../../parts/layout.js";
import { Time } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";

const typed = (subject, changes) => changes.split(" ").map((change) => `${subject}.${change}`);
const GROUPS = [
  ["", "All of memories and access", {}],
  ["stored", "Memories stored", { type: typed("memory", "stored shared linked settled") }],
  [
    "trust",
    "Verdicts and changes",
    {
      type: [
        ...typed("memory", "held verified disputed corrected retracted rejected expired"),
        ...typed("tombstone", "left lifted"),
      ],
    },
  ],
  ["forgotten", "Erasures", { type: "content.forgotten" }],
  [
    "access",
    "Keys, grants and policies",
    { type: [...typed("key", "created revoked"), ...typed("grant", "created revoked"), "policy.set"] },
  ],
  ["runs", "Runs", { type: typed("run", "created deleted") }],
  ["entries", "Sessions, traces and files", { ledger: "entries" }],
];

export function Events({ params }) {
  const [group, , filters] = GROUPS.find(([name]) => name === params.show) ?? GROUPS[0];
  const pages = usePages("v1/ledger", "events", { ...filters, order: "newest", limit: 50 });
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
    ["Subject", (event) => html`<${Subject} event=${event} />`],
    ["Recorded", (event) => html`<${Time} of=${event.recorded_at} show=${second} />`],
    ["Hash", (event) => html`<code>${event.hash.slice(0, 10)}</code>`],
  ];
  const actions = html`
    <${Select}
      label="Show"
      options=${GROUPS}
      value=${group}
      onChange=${({ target }) => adjust({ show: target.value })}
    />
    <button type="button" onClick=${pages.reload}>Refresh</button>
  `;
  const empty = html`<${Empty}>
    ${pages.more ? "None among the latest events. Older ones may hold some." : "No such event has happened."}
  <//>`;
  return html`<${Card} title="Events" about="Newest first. The ledger holds no content." actions=${actions}>
    <${Loaded} from=${pages}>
      ${({ events }) =>
        html`<${Table}
          label="Events"
          columns=${columns}
          rows=${events}
          id=${(event) => event.seq}
          more=${pages.more}
          empty=${empty}
        />`}
    <//>
    ${opened && html`<${Sealed} event=${opened} onClose=${() => setOpened(null)} />`}
  <//>`;
}

function Subject({ event: { type, subject, facts } }) {
  const name = html`<code title=${subject}>${shortId(subject)}</code>`;
  const memoryId = type.startsWith("memory.") ? subject : facts.memory_id;
  return memoryId ? html`<a href=${memoryLink(memoryId)}>${name}</a>` : name;
}

function Sealed({ event, onClose }) {
  const facts = {
    Subject: html`<code>${event.subject}</code>`,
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
