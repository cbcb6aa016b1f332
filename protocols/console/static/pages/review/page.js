import { html } from "../../lib/ui.js";
import { Heading, Tabs } from "../../parts/layout.js";
import { Badge } from "../../parts/marks.js";
import { Queue } from "./queue.js";
import { Tombstones } from "./tombstones.js";

const TABS = { queue: "Queue", tombstones: "Tombstones" };

export function ReviewPage({ params, waiting }) {
  const tab = params.tab === "tombstones" ? params.tab : "queue";
  return html`
    <${Heading} title="Review" about="Pending and disputed memories, oldest first.">
      <${Badge} tone=${waiting.live ? "good" : "warn"}>${waiting.live ? "Live" : "Connecting…"}<//>
    <//>
    <${Tabs} path="review" tabs=${TABS} current=${tab} />
    <${tab === "queue" ? Queue : Tombstones} params=${params} waiting=${waiting} />
  `;
}
