import { api } from "../../lib/api.js";
import { age, count, excerpt, who } from "../../lib/format.js";
import { useShortcuts } from "../../lib/keyboard.js";
import { useLoad } from "../../lib/loading.js";
import { mayJudge, useMe } from "../../lib/me.js";
import { memoryLink } from "../../lib/memories.js";
import { adjust, link } from "../../lib/router.js";
import { html, useEffect, useRef, useState } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { Standing } from "../../parts/marks.js";
import { Empty, Loaded, More } from "../../parts/states.js";
import { Correct, Reject, Verify } from "../memory/changes.js";
import { Case } from "./case.js";

const PAGE = 100;
const LONGEST = 1000;
const VERDICTS = [
  { key: "v", label: "Verify", dialog: Verify, style: "primary" },
  { key: "r", label: "Reject", dialog: Reject, style: "wary" },
  { key: "c", label: "Correct", dialog: Correct },
];

export function Queue({ query, params, waiting }) {
  const me = useMe();
  // Load more by raising the limit: each live event reloads the queue, which would drop cursor pages.
  const [limit, setLimit] = useState(PAGE);
  const queue = useLoad(
    (signal) => api.get("v1/memories", { ...query, limit }, signal),
    [limit, waiting.version],
  );
  const more = queue.data?.next_cursor && limit < LONGEST ? () => setLimit(limit + PAGE) : null;
  // A dialog keeps the memory that it was opened on, and the next one, even if the queue changes meanwhile.
  const [open, setOpen] = useState(null);
  const [judged, setJudged] = useState({});
  const memories =
    queue.data?.memories.filter((item) => judged.from !== queue.data || item.memory_id !== judged.id) ?? [];
  const index = Math.max(
    0,
    memories.findIndex((item) => item.memory_id === params.item),
  );
  const memory = memories[index];
  const verdicts = memory ? VERDICTS.filter(({ dialog }) => dialog === Correct || mayJudge(me, memory)) : [];
  const choose = (item) => item && adjust({ item: item.memory_id }, { replace: true });
  // The queue and the case's evidence load separately. A verdict is tied to the older of their seqs.
  const [evidence, setEvidence] = useState({});
  const queueSeq = queue.data?.basis.as_of_seq;
  const seenSeq = evidence.id === memory?.memory_id ? Math.min(queueSeq, evidence.seq) : queueSeq;
  const next = memories[index + 1] ?? memories[index - 1];
  const ask = (dialog) => setOpen({ dialog, memory, seenSeq, next });

  useShortcuts({
    j: () => choose(memories[index + 1]),
    k: () => choose(memories[index - 1]),
    o: () => memory && location.assign(memoryLink(memory.memory_id)),
    ...Object.fromEntries(verdicts.map(({ key, dialog }) => [key, () => ask(dialog)])),
  });

  function done() {
    choose(open.next);
    setJudged({ from: queue.data, id: open.memory.memory_id });
    waiting.reload();
  }

  const buttons = verdicts.map(
    ({ key, label, dialog, style }) =>
      html`<button
        key=${key}
        type="button"
        class=${style}
        aria-keyshortcuts=${key}
        onClick=${() => ask(dialog)}
      >
        ${label}<kbd aria-hidden="true">${key}</kbd>
      </button>`,
  );
  return html`
    <${Loaded} from=${queue}>
      ${({ total, basis }) =>
        memory
          ? html`<div class="review">
              <${Card} title="${count(total, "memory", "memories")} waiting" actions=${KEYS}>
                <ol class="queue">
                  ${memories.map(
                    (item) => html`<${Item}
                      key=${item.memory_id}
                      memory=${item}
                      tab=${params.tab}
                      now=${basis.as_of}
                      isChosen=${item === memory}
                    />`,
                  )}
                </ol>
                <${More} load=${more} />
              <//>
              <${Case}
                key=${memory.memory_id}
                memory=${memory}
                version=${waiting.version}
                buttons=${buttons}
                onShown=${(seq) => setEvidence({ id: memory.memory_id, seq })}
              />
            </div>`
          : ALL_CLEAR}
    <//>
    ${
      open &&
      html`<${open.dialog}
        memory=${open.memory}
        seenSeq=${open.seenSeq}
        onDone=${done}
        onStale=${waiting.reload}
        onClose=${() => setOpen(null)}
      />`
    }
  `;
}

function Item({ memory, tab, now, isChosen }) {
  const item = useRef();
  useEffect(() => {
    if (isChosen) item.current.scrollIntoView({ block: "nearest" });
  }, [isChosen]);
  return html`<li ref=${item}>
    <a href=${link("review", { tab, item: memory.memory_id })} aria-current=${isChosen}>
      <span class="memory-link" dir="auto">${excerpt(memory.text)}</span>
      <span class="byline"><${Standing} memory=${memory} />${who(memory)} · ${age(memory.known_at, now)}</span>
    </a>
  </li>`;
}

const KEYS = html`<span class="quiet keys"><kbd>j</kbd> <kbd>k</kbd> to move</span>`;
const ALL_CLEAR = html`<div class="card">
  <${Empty} title="Nothing is waiting for review">
    Disputes, and whatever <a href=${link("access", { tab: "policies" })}>a policy</a> holds, appear here as they happen.
  <//>
</div>`;
