// The tenants that `finagent-memory console` brought keys for, such as the demo's.
import { kept } from "../lib/credential.js";
import { useMe } from "../lib/me.js";
import { html } from "../lib/ui.js";

export function Tenants({ onSwitch }) {
  const own = useMe().tenant_id;
  const others = kept()?.others?.map((other) => other.tenant_id) ?? [];
  if (!others.length) return null;
  return html`<div class="tenants" role="group" aria-label="Tenant">
    <span class="quiet">Tenant</span>
    ${[own, ...others].sort().map(
      (
        name,
      ) => html`<button type="button" aria-pressed=${name === own} onClick=${() => name === own || onSwitch(name)}>
        ${name}
      </button>`,
    )}
  </div>`;
}
