// A graph of a memory's ancestors, on the left, and its descendants, on the right.
import { excerpt, number } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { latestOutcome, memoryLink } from "../../lib/memories.js";
import { link } from "../../lib/router.js";
import { html, useLayoutEffect, useRef } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { Return, toneOf } from "../../parts/marks.js";
import { Empty, Loaded } from "../../parts/states.js";
import { generationsAround, parentsOf } from "./relatives.js";

// Horizontal sizes scale with the card's width. Vertical sizes are pixels.
const [WIDTH, GAP] = [200, 36];
const [HEIGHT, ROW] = [76, 88];
const LEAST_SCALE = 0.8;

export function Lineage({ memory, events, at }) {
  const generations = useLoad((signal) => generationsAround(memory, events, signal), memory.basis);
  const citing = link("memories", { ...at, derived_from: memory.memory_id, status: "any", validity: "any" });
  return html`<${Card}
    title="Lineage"
    actions=${generations.data?.length > 1 && html`<a href=${citing}>All that cite it</a>`}
  >
    <${Loaded} from=${generations}>
      ${(found) =>
        found.length > 1
          ? html`<${Graph} generations=${found} centre=${memory.memory_id} at=${at} />`
          : html`<${Empty}>
            It cites nothing, and nothing has come of it. Agents cite with <code>derived_from</code>.
          <//>`}
    <//>
  <//>`;
}

function Graph({ generations, centre, at }) {
  const frame = useRef();
  useLayoutEffect(() => {
    const { offsetLeft, offsetWidth } = frame.current.querySelector("[aria-current=true]");
    frame.current.scrollLeft = offsetLeft - (frame.current.clientWidth - offsetWidth) / 2;
  }, []);

  const rowsOf = ({ memories, more, isPartial }) => memories.length + (more || isPartial ? 0.3 : 0);
  const rows = Math.max(...generations.map(rowsOf));
  const [width, height] = [generations.length * (WIDTH + GAP) - GAP, rows * ROW - (ROW - HEIGHT)];
  const spot = (column, row) => ({
    x: column * (WIDTH + GAP),
    y: (row + (rows - rowsOf(generations[column])) / 2) * ROW,
  });
  const box = ({ x, y }) => ({
    left: `${(100 * x) / width}%`,
    width: `${(100 * WIDTH) / width}%`,
    top: `${y}px`,
  });
  const nodes = generations.flatMap(({ memories }, column) =>
    memories.map((memory, row) => ({ memory, ...spot(column, row) })),
  );

  // Only between neighbouring generations: a longer edge would seem to pass through the memories in between.
  const edges = nodes.flatMap((child) =>
    parentsOf(child.memory).flatMap(([id, relation]) => {
      const parent = nodes.find((node) => node.memory.memory_id === id && node.x === child.x - WIDTH - GAP);
      return parent ? html`<path class=${relation} d=${curve(parent, child)} />` : [];
    }),
  );
  const size = { minWidth: `${width * LEAST_SCALE}px`, maxWidth: `${width * 1.4}px`, height: `${height}px` };
  return html`
    <div class="graph" ref=${frame}>
      <div style=${size}>
        <svg viewBox="0 0 ${width} ${height}" preserveAspectRatio="none" aria-hidden="true">${edges}</svg>
        ${nodes.map(
          (node) => html`<${Node}
            memory=${node.memory}
            isCentre=${node.memory.memory_id === centre}
            at=${at}
            style=${{ ...box(node), height: `${HEIGHT}px` }}
          />`,
        )}
        ${generations.map(
          (generation, column) =>
            rest(generation) &&
            html`<p style=${box(spot(column, generation.memories.length))}>${rest(generation)}</p>`,
        )}
      </div>
    </div>
    <p class="legend">
      <span class="cites">
        is cited by</span><span class="copies">was shared as</span><span class="corrects">was corrected to
      </span>
    </p>
  `;
}

function rest({ more, isPartial }) {
  if (!more) return isPartial && "and perhaps more";
  return `and ${isPartial ? "at least " : ""}${number(more)} more`;
}

function Node({ memory, isCentre, at, style }) {
  const outcome = latestOutcome(memory);
  return html`<a
    class="node ${toneOf(memory.status)}"
    href=${memoryLink(memory.memory_id, at)}
    aria-current=${isCentre}
    style=${style}
  >
    <small>${memory.kind} · ${memory.status} ${outcome && html`<${Return} value=${outcome.value} />`}</small>
    <span dir="auto">${excerpt(memory.text)}</span>
  </a>`;
}

function curve(parent, child) {
  const [from, to] = [parent.y + HEIGHT / 2, child.y + HEIGHT / 2];
  const middle = child.x - GAP / 2;
  return `M${parent.x + WIDTH} ${from} C${middle} ${from} ${middle} ${to} ${child.x} ${to}`;
}
