import { html } from "../../lib/ui.js";
import { Heading, Tabs } from "../../parts/layout.js";
import { Events } from "./events.js";
import { Health } from "./health.js";
import { Traffic } from "./traffic.js";
import { Verification } from "./verification.js";

const TABS = { events: "Events", health: "Health" };

export function LedgerPage({ params }) {
  const tab = params.tab === "health" ? params.tab : "events";
  return html`
    <${Heading}
      title="Ledger and health"
      about="Every change, sealed in a hash chain, and how the server is doing."
    />
    <${Tabs} path="ledger" tabs=${TABS} current=${tab} />
    ${tab === "events" ? html`<${Verification} /><${Events} params=${params} />` : html`<${Health} /><${Traffic} />`}
  `;
}
