import { age, space, who } from "../../lib/format.js";
import { html } from "../../lib/ui.js";
import { Citation, Companies, MemoryLink, Standing, Time, TrackRecord } from "../../parts/marks.js";
import { Table } from "../../parts/table.js";

export function MemoryTable({ memories, basis, at, more, empty }) {
  const summary = (memory) => html`
    <${MemoryLink} memory=${memory} at=${at} />
    <div class="byline">
      <${Companies} memory=${memory} at=${at} most=${5} />
      <${Citation} memory=${memory} at=${at} />
      <span>${who(memory)} · <span title=${space(memory)}>${memory.visibility}</span></span>
    </div>
  `;
  const columns = [
    ["Memory", summary, "wide"],
    ["Kind", (memory) => memory.kind],
    ["Status", (memory) => html`<${Standing} memory=${memory} />`],
    ["Age", (memory) => html`<${Time} of=${memory.known_at} show=${(time) => age(time, basis.as_of)} />`],
    ["Source", ({ source }) => source && html`<span class="clipped" title=${source}>${source}</span>`],
    ["Track record", (memory) => html`<${TrackRecord} memory=${memory} />`, "figure"],
  ];
  return html`<${Table}
    label="Memories"
    columns=${columns}
    rows=${memories}
    id=${(memory) => memory.memory_id}
    more=${more}
    empty=${empty}
  />`;
}
