// A document that waits is one case, however many passages it has.
import { api } from "../../lib/api.js";
import { documentLink, documentPath } from "../../lib/documents.js";
import { space, who } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { mayJudge, useMe } from "../../lib/me.js";
import { STATUSES, historyOf } from "../../lib/memories.js";
import { html } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { PassageText } from "../../parts/passage-text.js";
import { Loaded } from "../../parts/states.js";
import { DocumentFacts } from "../document/page.js";

const COUNTED = 100;
const CHECKED_FOR_DISPUTE = 10;

/**
 * How many documents wait as a whole, and how many passages that makes. `contested` has the ids of those that are
 * disputed in every passage, as when an author asks to retract a verified one. Other disputes are cases of their own.
 */
export async function waitingDocuments({ validity }, signal) {
  const list = async (status, limit) =>
    (await api.get("v1/documents", { status, validity, limit }, signal)).documents;
  const passagesOf = async (documents, status) => {
    const query = { document_id: documents.map((one) => one.document_id), status, validity, limit: 1 };
    return documents.length ? (await api.get("v1/memories", query, signal)).total : 0;
  };
  const [pending, disputed] = await Promise.all([
    list("pending", COUNTED),
    list("disputed", CHECKED_FOR_DISPUTE),
  ]);
  const [held, ...doubted] = await Promise.all([
    passagesOf(pending, "pending"),
    ...disputed.map((document) => passagesOf([document], "disputed")),
  ]);
  const contested = disputed
    .map((document, index) => ({ ...document, doubted: doubted[index] }))
    .filter(({ passages, doubted }) => passages > 1 && doubted >= passages);
  return {
    documents: pending.length + contested.length,
    passages: contested.reduce((sum, { doubted }) => sum + doubted, held),
    contested: contested.map((document) => document.document_id),
  };
}

/** A correction of one passage needs its own verdict. */
export const waitsWithItsDocument = ({ document, status, corrects }, contested) =>
  Boolean(document) && (status === "pending" ? !corrects : contested.includes(document.document_id));

export function DocumentCase({ memory, version, buttons }) {
  const { document_id, title } = memory.document;
  const evidence = useLoad(
    async (signal) => {
      const [opening, { events }] = await Promise.all([
        api.get(documentPath(document_id, "passages"), { status: STATUSES, limit: 2 }, signal),
        historyOf(memory.memory_id, {}, signal),
      ]);
      return {
        ...opening,
        dispute: events.findLast((event) => event.type === "memory.disputed" && event.reason),
      };
    },
    [version],
  );
  const about = html`A document from ${who(memory)} · <a href=${documentLink(document_id)}>Read it</a>`;
  const request =
    memory.status === "disputed"
      ? "Every passage is disputed. Verify keeps the document, and Reject withdraws it."
      : memory.copy_of
        ? `${who(memory)} asks to share this document to “${space(memory)}”. Verify agrees.`
        : "A policy holds it, or its author asked for review. One verdict covers all its passages.";
  return html`<${Card} title=${title} about=${about} actions=${buttons}>
    <div class="case">
      <p class="banner">${mayJudge(useMe(), memory) ? request : "You stored this, so another person must judge it."}</p>
      <${Loaded} from=${evidence}>
        ${({ document, passages, dispute }) => html`
          ${
            memory.status === "disputed" &&
            dispute &&
            html`<blockquote><p class="prose" dir="auto">${dispute.reason}</p><p class="quiet">${who(dispute.actor)}</p></blockquote>`
          }
          <${DocumentFacts} document=${document} />
          <div class="claim">
            <h3>It begins</h3>
            ${passages.map(({ text, document }) => html`<${PassageText} text=${text} section=${document.section} />`)}
          </div>
        `}
      <//>
    </div>
  <//>`;
}
