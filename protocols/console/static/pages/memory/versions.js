// A memory's corrections and the versions of its fact, each beside the one before.
import { api } from "../../lib/api.js";
import { iso, minute, space, who } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { EVERY_STATE, byIds, distinct, memoryLink } from "../../lib/memories.js";
import { link } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Difference } from "../../parts/difference.js";
import { Card } from "../../parts/layout.js";
import { Standing, Time } from "../../parts/marks.js";
import { Problem } from "../../parts/states.js";

const EACH_WAY = 5;
const COMPARED = [
  "kind",
  "symbols",
  "keywords",
  "source",
  "confidence",
  "fact_key",
  "summary",
  "payload",
  "valid_from",
  "valid_to",
];

export function Versions({ memory, at }) {
  const { data: versions, error, reload } = useLoad((signal) => versionsOf(memory, signal), memory.basis);
  if (error) return html`<${Problem} error=${error} retry=${reload} />`;
  if (!(versions?.length > 1)) return null;
  const all = { ...at, fact_key: memory.fact_key, status: "any", validity: "any" };
  return html`<${Card}
    title="Versions"
    actions=${memory.fact_key && html`<a href=${link("memories", all)}>All of this fact</a>`}
  >
    <ol class="rows">
      ${versions.map((version, index) => {
        const before = versions[index - 1] ?? version;
        const isThis = version.memory_id === memory.memory_id;
        return html`<li aria-current=${isThis}>
          <div class="byline">
            <${Standing} memory=${version} />
            <span><${Time} of=${version.known_at} /> · ${who(version.written_by ?? version)}</span>
            ${
              isThis
                ? html`<strong>
                  This one
                </strong>`
                : html`<a href=${memoryLink(version.memory_id, at)}>Open</a>`
            }
          </div>
          <${Difference} before=${before.text} after=${version.text} />
          <${ChangedFields} before=${before} after=${version} />
        </li>`;
      })}
    </ol>
  <//>`;
}

export function ChangedFields({ before, after }) {
  const shown = (memory, name) => {
    const value = memory[name];
    if (value === null) return "none";
    if (name.startsWith("valid_")) return minute(value);
    return typeof value === "string" ? value : JSON.stringify(value);
  };
  return COMPARED.filter((name) => shown(before, name) !== shown(after, name)).map(
    (name) =>
      html`<p class="change">${name}: <del>${shown(before, name)}</del> <ins>${shown(after, name)}</ins></p>`,
  );
}

/** The memory, then the versions that `field` leads to, one from another. */
export async function chainOf(memory, field, signal) {
  const found = [memory];
  while (found.length <= EACH_WAY) {
    const [next] = await byIds([found.at(-1)[field]], memory.basis, signal);
    if (!next) break;
    found.push(next);
  }
  return found;
}

async function versionsOf(memory, signal) {
  async function ofFact(side) {
    if (!memory.fact_key) return [];
    const { basis, fact_key, visibility } = memory;
    const query = { ...basis, ...EVERY_STATE, ...side, fact_key, visibility, limit: EACH_WAY + 1 };
    return (await api.get("v1/memories", query, signal)).memories.filter(
      (other) => space(other) === space(memory),
    );
  }

  const found = await Promise.all([
    chainOf(memory, "corrects", signal),
    chainOf(memory, "corrected_by", signal),
    ofFact({ known_before: iso(Date.parse(memory.known_at) + 1) }),
    ofFact({ known_after: memory.known_at, order: "oldest" }),
  ]);
  return distinct(found.flat()).sort(
    (a, b) => Date.parse(a.known_at) - Date.parse(b.known_at) || a.seq - b.seq,
  );
}
