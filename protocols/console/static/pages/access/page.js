import { may, useMe } from "../../lib/me.js";
import { html } from "../../lib/ui.js";
import { Heading, Tabs } from "../../parts/layout.js";
import { Grants } from "./grants.js";
import { Keys } from "./keys.js";
import { Policies } from "./policies.js";
import { Readers } from "./readers.js";

const TABS = [
  { tab: "keys", label: "Keys", view: Keys, needs: "administer" },
  { tab: "readers", label: "Who reads what", view: Readers, needs: "administer" },
  { tab: "grants", label: "Grants", view: Grants, needs: "audit" },
  { tab: "policies", label: "Policies", view: Policies, needs: "audit" },
];

export function AccessPage({ params }) {
  const me = useMe();
  const tabs = TABS.filter(({ needs }) => may(me, needs));
  const { tab, view } = tabs.find(({ tab }) => tab === params.tab) ?? tabs[0];
  return html`
    <${Heading} title="Access" about="Who may read and write in the tenant ${me.tenant_id}." />
    <${Tabs} path="access" tabs=${Object.fromEntries(tabs.map(({ tab, label }) => [tab, label]))} current=${tab} />
    <${view} params=${params} mayEdit=${may(me, "administer")} />
  `;
}
