import { capital, minute, who } from "../../lib/format.js";
import { memoryLink } from "../../lib/memories.js";
import { html } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { Return, Time, toneOf } from "../../parts/marks.js";

// For each type of event, how the other memory that it names relates to this one.
const OTHERS = {
  "memory.stored": "The memory that it came from",
  "memory.corrected": "The correction",
  "memory.shared": "The copy",
};

export const History = ({ events, at }) => html`<${Card} title="History">
  <ol class="timeline">
    ${events.map(
      (event) => html`<li class=${toneOf(event.status)}>
        <p>
          <strong>${capital(event.type.replace("memory.", ""))}</strong>
          ${event.value !== null && html` at <${Return} value=${event.value} />`} by ${who(event.actor)}
        </p>
        <p class="quiet">
          <${Time} of=${event.known_at} />
          ${
            minute(event.recorded_at) !== minute(event.known_at) &&
            html`, recorded <${Time} of=${event.recorded_at} />`
          }
        </p>
        ${event.reason && html`<blockquote class="prose" dir="auto">${event.reason}</blockquote>`}
        ${
          event.other_memory_id &&
          html`<a href=${memoryLink(event.other_memory_id, at)}>
            ${OTHERS[event.type] ?? "The memory that caused this"}
          </a>`
        }
      </li>`,
    )}
  </ol>
<//>`;
