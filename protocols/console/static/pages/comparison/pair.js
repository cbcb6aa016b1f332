// How one run differs from the baseline: in its set-up, and in what its agents were shown.
import { count, minute, who } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { byIds } from "../../lib/memories.js";
import { runLink } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { MemoryLink } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { stated } from "../runs/setup.js";

export function Settings({ baseline, other }) {
  const shown = (name, value) =>
    value === null
      ? html`<span class="quiet">not set</span>`
      : html`<code>${JSON.stringify(name === "hide" ? stated(value) : value)}</code>`;
  const columns = [
    ["Setting", ({ name }) => name, "wrapped"],
    [`Run ${baseline.place} (baseline)`, (setting) => shown(setting.name, setting.baseline), "wrapped"],
    [`Run ${other.place}`, (setting) => shown(setting.name, setting.value), "wrapped"],
  ];
  return html`<${Card} title="Params that differ">
    <${Table}
      label="Params"
      columns=${columns}
      rows=${other.difference.settings}
      id=${({ name }) => name}
      empty=${html`<${Empty}>The two runs were set up alike.<//>`}
    />
  <//>`;
}

export function Parting({ baseline, other }) {
  const divergence = other.difference.first_divergence;
  return html`<${Card} title="Where they parted">
    ${
      divergence
        ? html`<div class="inset grounds">
          <p>On <strong>${minute(divergence.at)}</strong>, ${who(divergence)} was first shown different memories.</p>
          <${Side} ...${baseline} at=${divergence.at} ids=${divergence.only_in_baseline} />
          <${Side} ...${other} at=${divergence.at} ids=${divergence.only_in_run} />
        </div>`
        : html`<${Empty}>No search or context on record showed an agent different memories in the two runs.<//>`
    }
  <//>`;
}

function Side({ run: { run_id, name }, place, at, ids }) {
  const memories = useLoad((signal) => byIds(ids, { run_id }, signal), [ids, run_id]);
  const list = (found) => html`
    <ul class="listed">
      ${found.map((memory) => html`<li><${MemoryLink} memory=${memory} at=${{ run_id, as_of: at }} /></li>`)}
    </ul>
    ${!ids.length && html`<p class="quiet">Nothing.</p>`}
    ${
      found.length < ids.length &&
      html`<p class="quiet">${count(ids.length - found.length, "memory", "memories")} that can no longer be read.</p>`
    }
  `;
  return html`<div class="claim">
    <h3>Only in ${place}. <bdi>${name}</bdi> · <a href=${runLink(run_id, { at })}>Open this step</a></h3>
    <${Loaded} from=${memories}>${list}<//>
  </div>`;
}
