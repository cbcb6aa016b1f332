import { number } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { html } from "../../lib/ui.js";
import { Heading, Tabs } from "../../parts/layout.js";
import { Badge } from "../../parts/marks.js";
import { Queue } from "./queue.js";
import { Tombstones } from "./tombstones.js";
import { EXPIRED_QUEUE, QUEUE, tallyOf } from "./waiting.js";

export function ReviewPage({ params, waiting }) {
  const expired = useLoad((signal) => tallyOf(EXPIRED_QUEUE, signal), waiting.version).data;
  const tabs = {
    queue: "Queue",
    expired: expired?.total ? `Expired (${number(expired.total)})` : "Expired",
    tombstones: "Tombstones",
  };
  const tab = Object.hasOwn(tabs, params.tab) ? params.tab : "queue";
  return html`
    <${Heading} title="Review" about="Pending and disputed memories, oldest first.">
      <${Badge} tone=${waiting.live ? "good" : "warn"}>${waiting.live ? "Live" : "Connecting…"}<//>
    <//>
    <${Tabs} path="review" tabs=${tabs} current=${tab} />
    <${tab === "tombstones" ? Tombstones : Queue}
      key=${tab}
      query=${tab === "expired" ? EXPIRED_QUEUE : QUEUE}
      tally=${tab === "expired" ? expired : waiting.tally}
      params=${params}
      waiting=${waiting}
    />
  `;
}
