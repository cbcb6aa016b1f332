import { api } from "../../lib/api.js";
import { count } from "../../lib/format.js";
import { useAction } from "../../lib/loading.js";
import { html } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { Badge } from "../../parts/marks.js";
import { Problem } from "../../parts/states.js";

export function Verification() {
  const { run, busy, result, error } = useAction(() => api.get("v1/ledger/verify"));
  return html`<${Card}
    title="Verification"
    about="Reads every event and its content from the database, and checks them against the chain."
    actions=${html`<button type="button" class="primary" aria-busy=${busy} onClick=${run}>
      ${busy ? "Verifying…" : "Verify the ledger"}
    </button>`}
  >
    <${Problem} error=${error} />
    <div role="status">
      ${result && html`<div class="inset"><${result.ok ? Whole : Broken} ...${result} /></div>`}
    </div>
  <//>`;
}

const Whole = ({ events_checked, seq, hash }) => html`
  <p><${Badge} tone="good">Whole<//> ${count(events_checked, "event")} checked.</p>
  <p class="quiet">
    Keep the head elsewhere, to show later that nothing was rewritten: seq ${seq}, <code>${hash}</code>
  </p>
`;

const Broken = ({ first_bad: { ledger, seq, problem } }) =>
  html`<p><${Badge} tone="bad">Broken<//> Event ${seq} of the ledger ${ledger}: ${problem}</p>`;
