import { api } from "../../lib/api.js";
import { capital } from "../../lib/format.js";
import { useLoad, useRefresh } from "../../lib/loading.js";
import { html } from "../../lib/ui.js";
import { Card, Figures } from "../../parts/layout.js";
import { Badge } from "../../parts/marks.js";
import { Loaded } from "../../parts/states.js";

const TONES = { healthy: "good", connected: "good", ok: "good", off: "outline" };

export function Health() {
  const health = useLoad(api.health);
  useRefresh(health, 10);

  function figures({ status, version, details }) {
    const states = Object.entries({ server: status, database: details.database, ...details.components });
    const badges = states.map(([name, state]) => [
      capital(name.replaceAll("_", " ")),
      html`<${Badge} tone=${TONES[state] ?? "bad"}>${state}<//>`,
    ]);
    return html`<${Figures} of=${{ ...Object.fromEntries(badges), Version: version }} />`;
  }

  return html`<${Card} title="Health"><${Loaded} from=${health}>${figures}<//><//>`;
}
