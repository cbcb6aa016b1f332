// On a correction's page: whom and what the versions that it replaced had reached.
import { api } from "../../lib/api.js";
import { excerpt, number, who } from "../../lib/format.js";
import { useLoad, usePaged } from "../../lib/loading.js";
import { may, useMe } from "../../lib/me.js";
import { EVERY_STATE, historyOf } from "../../lib/memories.js";
import { html } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { MemoryLink, Standing } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { Receipts } from "./audience.js";
import { chainOf } from "./versions.js";

export function Reach({ memory, at }) {
  const chain = useLoad((signal) => chainOf(memory, "corrects", signal), memory.basis);
  const mayAudit = may(useMe(), "audit");
  const version = (earlier) => html`<div class="reach" key=${earlier.memory_id}>
    <blockquote class="prose" dir="auto">${excerpt(earlier.text, 160)}</blockquote>
    <${Citing} memory=${earlier} basis=${memory.basis} at=${at} />
    ${
      mayAudit &&
      html`<${Receipts}
      label="Shown the earlier version"
      memory=${{ ...earlier, basis: memory.basis }}
      at=${at}
    />`
    }
  </div>`;
  return html`<${Card} title="What the earlier version reached" about="What cites it, and who was shown it.">
    <${Loaded} from=${chain}>${(versions) => versions.slice(1).map(version)}<//>
  <//>`;
}

function Citing({ memory, basis, at }) {
  async function fetchPage(cursor, signal) {
    const derived_from = await familyOf(memory, basis, signal);
    return api.get("v1/memories", { ...basis, ...EVERY_STATE, derived_from, limit: 10, cursor }, signal);
  }

  const pages = usePaged(fetchPage, "memories", [memory.memory_id, basis]);
  const table = ({ memories, total }) => html`<${Table}
    label="Citing the earlier version"
    columns=${[
      [`Cited by ${number(total)}`, (other) => html`<${MemoryLink} memory=${other} at=${at} />`, "wide"],
      ["Agent", who],
      ["Status", (other) => html`<${Standing} memory=${other} />`],
    ]}
    rows=${memories}
    id=${(other) => other.memory_id}
    more=${pages.more}
    empty=${html`<${Empty}>No memory ${at.run_id ? "" : "outside a run "}cites it.<//>`}
  />`;
  return html`<${Loaded} from=${pages}>${table}<//>`;
}

/** The ids of a memory, its original and all their copies. Citing any of them is citing it. */
async function familyOf({ memory_id }, basis, signal) {
  const ids = new Set([memory_id]);
  for (const id of ids) {
    const [{ copy_of }, { events }] = await Promise.all([
      api.get(api.path`v1/memories/${id}`, basis, signal),
      historyOf(id, basis, signal),
    ]);
    const copies = events
      .filter((event) => event.type === "memory.shared")
      .map((event) => event.other_memory_id);
    for (const other of [copy_of, ...copies]) if (other) ids.add(other);
  }
  return [...ids];
}
