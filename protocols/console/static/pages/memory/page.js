import { allPages, api } from "../../lib/api.js";
import { capital, excerpt, minute, who } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { may, useMe } from "../../lib/me.js";
import {
  EVERY_STATE,
  WITHDRAWN,
  historyOf,
  memoryLink,
  memoryPath,
  pointOfView,
} from "../../lib/memories.js";
import { cameFrom, link, runLink } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Heading } from "../../parts/layout.js";
import { Loaded } from "../../parts/states.js";
import { Actions } from "./actions.js";
import { Audience } from "./audience.js";
import { Content, Details } from "./details.js";
import { History } from "./history.js";
import { Lineage } from "./lineage.js";
import { Outcomes } from "./outcomes.js";
import { Reach } from "./reach.js";
import { Versions } from "./versions.js";

export function MemoryPage({ id, params, waiting }) {
  const me = useMe();
  const at = pointOfView(params);
  const story = useLoad(async (signal) => {
    const [memory, { events }] = await Promise.all([
      api.get(memoryPath(id), at, signal),
      historyOf(id, at, signal),
    ]);
    return { memory, events, proposed: await waitingCorrections(memory, signal) };
  }, at);
  const memory = story.data?.memory;
  const isPresent = !at.as_of && !at.run_id;

  function changed() {
    story.reload();
    waiting.reload();
  }

  return html`
    <${Heading}
      title=${memory ? `${capital(memory.kind)} by ${who(memory)}` : "Memory"}
      back=${wayBack(at)}
    >
      ${memory && isPresent && html`<${Actions} memory=${memory} onChanged=${changed} />`}
    <//>
    ${!isPresent && html`<${Vantage} id=${id} at=${at} basis=${memory?.basis} />`}
    <${Loaded} from=${story}>
      ${({ memory, events, proposed }) => html`<div class="split">
        <div class="stack">
          ${proposed.map((correction) => html`<${Proposed} correction=${correction} at=${at} />`)}
          <${Content} memory=${memory} at=${at} />
          <${Versions} memory=${memory} at=${at} />
          ${memory.corrects && html`<${Reach} memory=${memory} at=${at} />`}
          <${Lineage} memory=${memory} events=${events} at=${at} />
          <${Outcomes} memory=${memory} />
          ${may(me, "audit") && html`<${Audience} memory=${memory} at=${at} />`}
        </div>
        <div class="stack">
          <${History} events=${events} at=${at} />
          <${Details} memory=${memory} at=${at} />
        </div>
      </div>`}
    <//>
  `;
}

function wayBack(at) {
  const view = cameFrom();
  if (!view) return { href: link("memories", at), label: "Memories" };
  return { href: view.hash || link("memories"), label: view.id ? "Back" : capital(view.section) };
}

/** A correction that waits leaves no event on its original, so look among what its author has waiting. */
async function waitingCorrections(
  { memory_id, status, basis, pool_id, agent_id, visibility, known_at },
  signal,
) {
  if (WITHDRAWN.includes(status)) return [];
  const filters = { ...EVERY_STATE, status: "pending", pool_id, agent_id, visibility, known_after: known_at };
  const { memories } = await allPages(
    "v1/memories",
    "memories",
    { ...basis, ...filters, limit: 1000 },
    signal,
  );
  return memories.filter((other) => other.corrects === memory_id);
}

const Proposed = ({ correction, at }) => html`<p class="banner">
  <span>A correction waits for review: <bdi>${excerpt(correction.text, 120)}</bdi></span>
  <a href=${memoryLink(correction.memory_id, at)}>Open the correction</a>
</p>`;

const tense = (basis) =>
  Date.parse(basis?.as_of) > Date.now() ? "ahead, with what is known today" : "at the past";

const Vantage = ({ id, at, basis }) => html`<p class="banner">
  <span>
    You are looking ${at.run_id ? "inside a run" : tense(basis)}${basis && `, as of ${minute(basis.as_of)} UTC`}.
    ${" "}Nothing can be changed from here.
  </span>
  ${
    at.run_id
      ? html`<a href=${runLink(at.run_id)}>Open the run</a>`
      : html`<a href=${memoryLink(id)}>See it as it is now</a>`
  }
</p>`;
