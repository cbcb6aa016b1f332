import { documentLink } from "../../lib/documents.js";
import { age, count, excerpt, who } from "../../lib/format.js";
import { useShortcuts } from "../../lib/keyboard.js";
import { useAction } from "../../lib/loading.js";
import { mayJudge, useMe } from "../../lib/me.js";
import { WAITING, isWaitingCorrection, isWaitingShare, memoryLink } from "../../lib/memories.js";
import { link } from "../../lib/router.js";
import { html, useEffect, useRef, useState } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { Badge, MemoryLink, Standing } from "../../parts/marks.js";
import { Empty, Loaded, More, Problem } from "../../parts/states.js";
import { RejectDocument, VerifyDocument } from "../document/changes.js";
import { Correct, Expire, Reject, Retract, Verify } from "../memory/changes.js";
import { Case } from "./case.js";
import { useCases } from "./cases.js";
import { DocumentCase } from "./documents.js";
import { ANSWERS, settle } from "./restatement.js";

function actionsOn({ memory, document }, me, authorWithdraws) {
  const judges = mayJudge(me, memory);
  return [
    judges && { key: "v", label: "Verify", dialog: document ? VerifyDocument : Verify, style: "primary" },
    judges && { key: "r", label: "Reject", dialog: document ? RejectDocument : Reject, style: "wary" },
    !document && !isWaitingCorrection(memory) && { key: "c", label: "Correct", dialog: Correct },
    authorWithdraws && { key: "t", label: "Retract", dialog: Retract, style: "wary" },
    authorWithdraws && memory.validity !== "expired" && { key: "e", label: "Expire", dialog: Expire },
  ].filter(Boolean);
}

function titleOf({ memories, documents }) {
  const parts = [
    (memories || !documents) && count(memories, "memory", "memories"),
    documents && count(documents, "document"),
  ];
  return `${parts.filter(Boolean).join(" and ")} waiting`;
}

export function Queue({ query, tally, params, waiting }) {
  const me = useMe();
  const cursor = useCases(query, params.item, waiting.version, tally?.contested);
  const { queue, cases, chosen, departed, successor } = cursor;
  const memory = chosen?.memory;
  // A dialog keeps the case that it was opened on, and the next one, even if the queue changes meanwhile.
  const [open, setOpen] = useState(null);
  const [shown, setShown] = useState(null);
  const evidence = shown?.id === memory?.memory_id ? shown : null;
  const actions = memory ? actionsOn(chosen, me, evidence?.authorWithdraws) : [];
  // The queue and the case's evidence load separately. A verdict is tied to the older of their seqs.
  const seenSeq = Math.min(queue.data?.basis.as_of_seq, evidence?.seq ?? Infinity);
  const ask = (dialog) => setOpen({ dialog, ...chosen, seenSeq, successor });

  const answer = useAction(async (given) => {
    const view = location.hash;
    if (await settle(memory, given, seenSeq)) {
      cursor.dismiss([memory.memory_id]);
      if (location.hash === view) cursor.choose(successor);
    }
    waiting.reload();
  });
  const answers = evidence?.restates && mayJudge(me, memory) ? ANSWERS : [];

  useShortcuts({
    j: cursor.advance,
    k: cursor.retreat,
    o: () =>
      memory &&
      location.assign(
        chosen.document ? documentLink(chosen.document.document_id) : memoryLink(memory.memory_id),
      ),
    // A key that is held down must not settle the next case too.
    ...Object.fromEntries(answers.map((one) => [one.key, ({ repeat }) => repeat || answer.run(one)])),
    ...Object.fromEntries(actions.map(({ key, dialog }) => [key, () => ask(dialog)])),
  });

  function done(_, ids = [open.memory, ...open.twins].map((one) => one.memory_id)) {
    cursor.dismiss(ids);
    cursor.choose(open.successor);
    waiting.reload();
  }

  const buttons = actions.map(
    ({ key, label, dialog, style }) =>
      html`<button key=${key} type="button" class=${style} aria-keyshortcuts=${key} onClick=${() => ask(dialog)}>
        ${label}<kbd aria-hidden="true">${key}</kbd>
      </button>`,
  );
  const answerButtons = answers.map(
    (
      one,
    ) => html`<button key=${one.key} type="button" aria-keyshortcuts=${one.key} onClick=${() => answer.run(one)}>
      ${one.label}: ${one.verb}<kbd aria-hidden="true">${one.key}</kbd>
    </button>`,
  );
  const list = ({ basis }) => html`<${Card} title=${tally ? titleOf(tally) : "Waiting"} actions=${KEYS}>
    <ol class="queue">
      ${cases.map(
        (one) =>
          html`<${Item}
            key=${one.memory.memory_id}
            ...${one}
            tab=${params.tab}
            now=${basis.as_of}
            isChosen=${one === chosen}
          />`,
      )}
    </ol>
    <${More} load=${queue.more} />
  <//>`;
  const detail = chosen
    ? html`<${chosen.document ? DocumentCase : Case}
      key=${memory.memory_id}
      ...${chosen}
      version=${waiting.version}
      buttons=${buttons}
      answers=${answerButtons}
      onShown=${setShown}
    />`
    : departed === undefined
      ? html`<${Problem} error=${cursor.lookup.error} retry=${cursor.lookup.reload} />`
      : html`<${Departed} memory=${departed} onNext=${successor && (() => cursor.choose(successor))} />`;
  return html`
    <${Loaded} from=${queue}>
      ${(page) =>
        cases.length
          ? html`<div class="review">${list(page)}${detail}</div>`
          : html`<div class="stack">${detail}${ALL_CLEAR}</div>`}
    <//>
    ${
      open &&
      html`<${open.dialog}
        memory=${open.memory}
        twins=${open.twins}
        document=${open.document}
        seenSeq=${open.seenSeq}
        onDone=${done}
        onStale=${waiting.reload}
        onClose=${() => setOpen(null)}
      />`
    }
  `;
}

function Departed({ memory, onNext }) {
  const fate = !memory
    ? "It was forgotten"
    : `It is now ${WAITING.includes(memory.status) ? memory.validity : memory.status}`;
  return html`<${Card}
    title="This case has changed"
    actions=${onNext && html`<button type="button" onClick=${onNext}>Next case</button>`}
  >
    <div class="case" role="status">
      <p class="banner">${fate}, so it has left this queue.</p>
      ${memory && html`<${MemoryLink} memory=${memory} />`}
    </div>
  <//>`;
}

function Item({ memory, twins, document, tab, now, isChosen }) {
  const item = useRef();
  useEffect(() => {
    if (isChosen) item.current?.scrollIntoView({ block: "nearest" });
  }, [isChosen]);
  const notes = [
    isWaitingShare(memory) && "share",
    isWaitingCorrection(memory) && "correction",
    document ? "document" : twins.length > 0 && `${twins.length + 1} times`,
  ];
  return html`<li ref=${item}>
    <a href=${link("review", { tab, item: memory.memory_id })} aria-current=${isChosen}>
      <span class="memory-link" dir="auto">${document?.title ?? excerpt(memory.text)}</span>
      <span class="byline">
        <${Standing} memory=${memory} />
        ${notes.map((note) => note && html`<${Badge} tone="outline">${note}<//>`)}
        ${who(memory)} · ${age(memory.known_at, now)}
      </span>
    </a>
  </li>`;
}

const KEYS = html`<span class="quiet keys"><kbd>j</kbd> <kbd>k</kbd> to move</span>`;
const ALL_CLEAR = html`<div class="card">
  <${Empty} title="Nothing is waiting for review">
    Disputes, and whatever <a href=${link("access", { tab: "policies" })}>a policy</a> holds, appear here as they happen.
  <//>
</div>`;
