import { space, who } from "../../lib/format.js";
import { may, useMe } from "../../lib/me.js";
import { memoryLink } from "../../lib/memories.js";
import { link } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Card, Facts, Json } from "../../parts/layout.js";
import { Citation, Companies, Standing, Time } from "../../parts/marks.js";
import { PassageText } from "../../parts/passage-text.js";

export const Content = ({ memory, at }) => html`<section class="card content" aria-label="Text">
  <div class="marks">
    <${Standing} memory=${memory} />
    <${Companies} memory=${memory} at=${at} />
    <${Citation} memory=${memory} at=${at} />
    ${memory.corrected_by && html`<a href=${memoryLink(memory.corrected_by, at)}>Read the correction</a>`}
  </div>
  ${
    memory.document
      ? html`<${PassageText} text=${memory.text} section=${memory.document.section} />`
      : html`<p class="prose lead" dir="auto">${memory.text}</p>`
  }
  ${memory.summary && html`<p class="prose quiet" dir="auto">${memory.summary}</p>`}
  ${
    memory.payload !== null &&
    html`<details><summary>Payload</summary><${Json} value=${memory.payload} /></details>`
  }
</section>`;

export function Details({ memory, at }) {
  const time = (of) => of && html`<${Time} of=${of} />`;
  const others = (name) =>
    memory[name] && html`<a href=${link("memories", { ...at, [name]: memory[name] })}>${memory[name]}</a>`;
  const facts = {
    Space: space(memory),
    "Written by": memory.written_by && who(memory.written_by),
    Symbols: memory.symbols.join(", "),
    Source: others("source"),
    Fact: others("fact_key"),
    Confidence: memory.confidence,
    Keywords: memory.keywords.join(", "),
    Known: time(memory.known_at),
    "Valid from": time(memory.valid_from),
    "Valid to": time(memory.valid_to),
    Recorded: time(memory.recorded_at),
    "Event type": memory.event_type,
    "Log level": memory.log_level,
    Session: memory.session_id,
    Correlation: memory.correlation_id,
    Lookups: memory.lookup_count,
    Seq: memory.seq,
    Id: html`<code>${memory.memory_id}</code>`,
  };
  const events = link("ledger", { subject: memory.memory_id, run_id: at.run_id });
  const actions = may(useMe(), "audit") && html`<a href=${events}>Its events</a>`;
  return html`<${Card} title="Details" actions=${actions}><${Facts} of=${facts} /><//>`;
}
