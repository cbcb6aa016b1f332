import { api } from "../../lib/api.js";
import { capital, iso, second } from "../../lib/format.js";
import { useLoad, useRefresh } from "../../lib/loading.js";
import { html } from "../../lib/ui.js";
import { Card, Figures } from "../../parts/layout.js";
import { Badge, Time } from "../../parts/marks.js";
import { Loaded } from "../../parts/states.js";

const EVERY_SECONDS = 5;
const TONES = { healthy: "good", connected: "good", ok: "good", off: "outline" };

async function check(signal) {
  const health = await api.health(signal).catch(() => ({}));
  const { status, version, details } = health;
  // A proxy's own 503 has no details.
  const states = details
    ? { server: status, database: details.database, ...details.components }
    : { server: "Not answering" };
  return { states, version, at: iso(Date.now()) };
}

export function Health() {
  const health = useLoad(check);
  useRefresh(health, EVERY_SECONDS);

  function figures({ states, version }) {
    const badges = Object.entries(states).map(([name, state]) => [
      capital(name.replaceAll("_", " ")),
      html`<${Badge} tone=${TONES[state] ?? "bad"}>${state}<//>`,
    ]);
    return html`<${Figures} of=${{ ...Object.fromEntries(badges), ...(version && { Version: version }) }} />`;
  }

  const about = health.data && html`Last checked at <${Time} of=${health.data.at} show=${second} /> UTC.`;
  return html`<${Card} title="Health" about=${about}><${Loaded} from=${{ ...health, busy: false }}>${figures}<//><//>`;
}
