import { api } from "../../lib/api.js";
import { count } from "../../lib/format.js";
import { useAction } from "../../lib/loading.js";
import { link } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Input } from "../../parts/fields.js";
import { Card } from "../../parts/layout.js";
import { Badge } from "../../parts/marks.js";
import { Problem } from "../../parts/states.js";

const HASH = /\b[0-9a-f]{64}\b/;

/** The seq and hash in a head, however it was written down. */
function headIn(text) {
  if (!text) return {};
  const [hash] = HASH.exec(text) ?? [];
  const seqs = text.replace(HASH, "").match(/\d+(?:,\d{3})*/g);
  if (!hash || seqs?.length !== 1)
    throw new Error("A head is one seq and its hash of 64 characters. Paste both.");
  return { seq: seqs[0].replaceAll(",", ""), hash };
}

export function Verification() {
  const { run, busy, result, error } = useAction(async (text) => {
    const kept = headIn(text.trim().toLowerCase());
    return { ...(await (await api.open("v1/ledger/verify", kept)).json()), kept };
  });

  function submit(event) {
    event.preventDefault();
    run(event.target.elements.head.value);
  }

  return html`<${Card}
    title="Verification"
    about="Reads every event and its content from the database, and checks them against the chain."
  >
    <form class="narrowing inset" onSubmit=${submit}>
      <${Input} name="head" label="A head that you kept (optional)" placeholder="Its seq and hash" />
      <button class="primary" aria-busy=${busy}>${busy ? "Verifying…" : "Verify the ledger"}</button>
    </form>
    <${Problem} error=${error} />
    <div role="status">
      ${result && html`<div class="inset"><${result.ok ? Whole : Broken} ...${result} /></div>`}
    </div>
  <//>`;
}

const Whole = ({ events_checked, seq, hash, kept }) => html`
  <p>
    <${Badge} tone="good">Whole<//> ${count(events_checked, "event")} checked.
    ${kept.hash && ` The head kept at seq ${kept.seq} is in the chain.`}
  </p>
  <p class="quiet">
    Keep the head elsewhere, to show later that nothing was rewritten: seq ${seq}, <code>${hash}</code>
  </p>
`;

function Broken({ first_bad: { ledger, seq, problem } }) {
  const which = { memories: {}, entries: { show: "entries" } }[ledger] ?? { run_id: ledger };
  return html`<p>
    <${Badge} tone="bad">Broken<//> <a href=${link("ledger", { ...which, seq })}>Event ${seq}</a>
    ${" "}of the ledger ${ledger}: ${problem}
  </p>`;
}
