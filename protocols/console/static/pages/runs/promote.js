// Choosing which of a run's memories to copy into the real data, and saying what became of each.
import { api } from "../../lib/api.js";
import { count, excerpt, number, space, who } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { actsFor, useMe } from "../../lib/me.js";
import { KINDS, VISIBILITIES, memoryPath } from "../../lib/memories.js";
import { html, useState } from "../../lib/ui.js";
import { Dialog, FormDialog } from "../../parts/dialog.js";
import { Check, Checks, Select } from "../../parts/fields.js";
import { Loaded, More } from "../../parts/states.js";
import { ownMemories } from "./own.js";

const PAGE = 100;

const isNarrower = (one, other) => VISIBILITIES.indexOf(one) < VISIBILITIES.indexOf(other);

export function Promote({ run, onPromoted, onClose }) {
  const me = useMe();
  const [kinds, setKinds] = useState(["lesson"]);
  const [visibility, setVisibility] = useState("");
  const [unticked, setUnticked] = useState(new Set());
  const [drawn, setDrawn] = useState(PAGE);
  const own = useLoad(
    async (signal) => (kinds.length ? ownMemories(run, { kind: kinds }, signal) : { memories: [] }),
    kinds,
  );
  const chosen = own.data?.memories.filter((memory) => !unticked.has(memory.memory_id)) ?? [];
  const adopted = chosen.filter((memory) => !actsFor(me, memory)).length;

  function toggle(id) {
    const next = new Set(unticked);
    if (!next.delete(id)) next.add(id);
    setUnticked(next);
  }

  function item(memory) {
    const owner = actsFor(me, memory) ? memory : me;
    const target = space({ ...owner, visibility: visibility || memory.visibility });
    const label = html`<span>
      <bdi>${excerpt(memory.text, 120)}</bdi> <span class="quiet">${who(memory)} → ${target}</span>
    </span>`;
    return html`<li key=${memory.memory_id}>
      <${Check} label=${label} checked=${!unticked.has(memory.memory_id)} onChange=${() => toggle(memory.memory_id)} />
    </li>`;
  }

  function list({ memories, isPartial }) {
    if (!memories.length)
      return html`<p class="banner">
        ${kinds.length ? `This run has no ${kinds.join(" or ")} that is still served.` : "Choose at least one kind."}
      </p>`;
    const toggleAll = ({ target }) =>
      setUnticked(new Set(target.checked ? [] : memories.map((memory) => memory.memory_id)));
    return html`<div class="affected">
      <${Check}
        label="${number(chosen.length)} of ${count(memories.length, "memory", "memories")} chosen"
        checked=${chosen.length === memories.length}
        onChange=${toggleAll}
      />
      <ul aria-label="Memories to promote">${memories.slice(0, drawn).map(item)}</ul>
      <${More} load=${memories.length > drawn ? () => setDrawn(drawn + PAGE) : null} />
      ${isPartial && html`<p class="quiet">Older ones are left out. Choose fewer kinds to reach them.</p>`}
    </div>`;
  }

  return html`<${FormDialog}
    title="Promote this run's memories"
    verb="Promote"
    disabled=${own.busy || !chosen.length}
    onSubmit=${async () => onPromoted(await promote(run, chosen, visibility || undefined))}
    onClose=${onClose}
  >
    <p class="quiet">They are copied into the real data as known from now, so no later backtest sees them early.</p>
    <${Checks}
      label="Kinds"
      name="kind"
      options=${KINDS}
      initial=${["lesson"]}
      onChange=${({ target }) => setKinds(new FormData(target.form).getAll("kind"))}
    />
    <${Select}
      label="Space"
      options=${[["", "Each memory's own"], ...VISIBILITIES]}
      onChange=${({ target }) => setVisibility(target.value)}
    />
    <${Loaded} from=${own}>${list}<//>
    ${
      adopted > 0 &&
      html`<p class="banner">
        You do not act for the author of ${number(adopted)} of these, so the copy will be your own, as ${who(me)}.
      </p>`
    }
  <//>`;
}

/** The service promotes all or nothing, and names the memory that it refuses. That one is left out of the next try. */
async function promote({ run_id }, chosen, visibility) {
  const skipped = [];
  let [rest, promoted] = [chosen, null];
  while (rest.length && !promoted) {
    try {
      const memory_ids = rest.map((memory) => memory.memory_id);
      promoted = (await api.post(api.path`v1/runs/${run_id}/promote`, { memory_ids, visibility })).memories;
    } catch (error) {
      const [, id, reason] = /^Memory (\S+): (.*)/s.exec(error.message) ?? [];
      const refused = rest.find((memory) => memory.memory_id === id);
      if (!refused) throw error;
      skipped.push({ memory: refused, reason });
      rest = rest.filter((memory) => memory !== refused);
    }
  }

  const copies = [];
  for (const copy of promoted ?? []) {
    // Promoting again answers with the first copy, whatever the space. Sharing that copy widens it.
    if (!copy.duplicate || !isNarrower(copy.visibility, visibility)) copies.push(copy);
    else
      await api.post(memoryPath(copy.memory_id, "share"), { visibility }).then(
        (wider) => copies.push(wider),
        (error) => skipped.push({ memory: copy, reason: error.message }),
      );
  }
  return { copies, skipped };
}

export function Promoted({ copies, skipped, onClose }) {
  const fresh = copies.filter((copy) => !copy.duplicate);
  const held = fresh.filter((copy) => copy.status === "pending").length;
  const title = fresh.length
    ? `Promoted ${count(fresh.length, "memory", "memories")}`
    : "Nothing was promoted";
  return html`<${Dialog} title=${title} onClose=${onClose}>
    ${held > 0 && html`<p>Waiting for review: ${number(held)}.</p>`}
    ${copies.length > fresh.length && html`<p>Already in the real data: ${number(copies.length - fresh.length)}.</p>`}
    ${
      skipped.length > 0 &&
      html`<div class="affected">
        <h3>Skipped: ${number(skipped.length)}</h3>
        <ul aria-label="Skipped" tabindex="0">
          ${skipped.map(
            ({ memory, reason }) => html`<li><bdi>${excerpt(memory.text, 120)}</bdi><p class="quiet">${reason}</p></li>`,
          )}
        </ul>
      </div>`
    }
    <div class="actions"><button type="button" class="primary" onClick=${onClose}>Done</button></div>
  <//>`;
}
