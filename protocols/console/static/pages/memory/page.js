import { allPages, api } from "../../lib/api.js";
import { capital, excerpt, who } from "../../lib/format.js";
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
import { wayBack } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Heading } from "../../parts/layout.js";
import { Loaded } from "../../parts/states.js";
import { Vantage, isPresent } from "../../parts/vantage.js";
import { Instruments } from "../instruments/links.js";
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

  function changed() {
    story.reload();
    waiting.reload();
  }

  return html`
    <${Heading}
      title=${memory ? `${capital(memory.kind)} by ${who(memory)}` : "Memory"}
      back=${wayBack("memories", at)}
    >
      ${memory && isPresent(at) && html`<${Actions} memory=${memory} onChanged=${changed} />`}
    <//>
    <${Vantage} at=${at} basis=${memory?.basis} now=${memoryLink(id)} />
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
          <${Instruments} memory=${memory} at=${at} onChanged=${story.reload} />
          <${Details} memory=${memory} at=${at} />
        </div>
      </div>`}
    <//>
  `;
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
