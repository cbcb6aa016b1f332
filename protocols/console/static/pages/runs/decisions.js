// A run's decisions: the settled ones from its summary, which counts each once, and the open ones.
import { minute, second, who } from "../../lib/format.js";
import { useLoad, usePaged } from "../../lib/loading.js";
import { EVERY_STATE, byIds } from "../../lib/memories.js";
import { adjust } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Select } from "../../parts/fields.js";
import { Card } from "../../parts/layout.js";
import { MemoryLink, Return } from "../../parts/marks.js";
import { Empty, Loaded, Problem } from "../../parts/states.js";
import { Table } from "../../parts/table.js";
import { ownMemories } from "./own.js";

const PAGE = 25;
const ORDERS = [
  ["", "Newest first", (row) => -Date.parse(row.decided_at)],
  ["oldest", "Oldest first", (row) => Date.parse(row.decided_at)],
  ["best", "Best outcome", (row) => -(row.value ?? -Number.MAX_VALUE)],
  ["worst", "Worst outcome", (row) => row.value ?? Number.MAX_VALUE],
];
const NONE = html`<${Empty}>
  Nothing has been decided. Agents store a decision as a memory of the kind <code>decision</code>.
<//>`;

/** The latest version of each decision that has no outcome, shaped like a point of the summary's series. */
async function openDecisions({ run, decisions, settled, series }, signal) {
  if (decisions === settled) return [];
  const { memories } = await ownMemories(run, { ...EVERY_STATE, kind: "decision", settled: false }, signal);
  const counted = new Set(series.map((point) => point.memory_id));
  return memories
    .filter(({ copy_of, corrected_by, corrects }) => !copy_of && !corrected_by && !counted.has(corrects))
    .map((memory) => ({ ...memory, decided_at: memory.known_at }));
}

export function Decisions({ summary, params, onChoose }) {
  const at = { run_id: summary.run.run_id };
  const open = useLoad((signal) => openDecisions(summary, signal), summary.basis);
  const [order, , rank] = ORDERS.find(([name]) => name === params.order) ?? ORDERS[0];
  const all = [...summary.series, ...(open.data ?? [])];

  async function fetchPage(cursor, signal) {
    const end = cursor + PAGE;
    const rows = all.toSorted((a, b) => rank(a) - rank(b)).slice(cursor ?? 0, end);
    const memories = await byIds(
      rows.map((row) => row.memory_id),
      at,
      signal,
    );
    const withText = (row) => ({
      ...row,
      memory: memories.find((memory) => memory.memory_id === row.memory_id),
    });
    return { rows: rows.map(withText), next_cursor: end < all.length ? end : null };
  }

  const pages = usePaged(fetchPage, "rows", [at, order, summary.horizon], [summary.basis, all.length]);
  // Two steps within one minute are told apart by their seconds.
  const times = [...new Set(all.map((row) => row.decided_at))];
  const show = new Set(times.map((time) => time.slice(0, 16))).size < times.length ? second : minute;
  const columns = [
    [
      "Decided",
      (row) =>
        html`<button type="button" class="plain" onClick=${() => onChoose(row)}>${show(row.decided_at)}</button>`,
    ],
    [
      "Decision and agent",
      (row) =>
        html`${row.memory && html`<${MemoryLink} memory=${row.memory} at=${at} />`}
          <div class="byline">${who(row)}</div>`,
      "wide",
    ],
    [
      "Outcome",
      (row) => (row.value === undefined ? "open" : html`<${Return} value=${row.value} />`),
      "figure",
    ],
  ];
  const reorder = ({ target }) => adjust({ order: target.value }, { replace: true });
  return html`<${Card}
    title="Decisions"
    actions=${html`<${Select} label="Order" options=${ORDERS} value=${order} onChange=${reorder} />`}
  >
    <${Problem} error=${open.error} retry=${open.reload} />
    <${Loaded} from=${{ ...pages, busy: pages.busy || open.busy }}>
      ${({ rows }) =>
        html`<${Table}
          label="Decisions"
          columns=${columns}
          rows=${rows}
          id=${(row) => row.memory_id}
          current=${params.decision}
          more=${pages.more}
          empty=${!summary.decisions && NONE}
        />`}
    <//>
  <//>`;
}
