import { api } from "../../lib/api.js";
import { capital, minute, who } from "../../lib/format.js";
import { useLoad } from "../../lib/loading.js";
import { may, useMe } from "../../lib/me.js";
import { memoryLink, memoryPath, pointOfView } from "../../lib/memories.js";
import { link, runLink } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Heading } from "../../parts/layout.js";
import { Loaded } from "../../parts/states.js";
import { Actions } from "./actions.js";
import { Audience } from "./audience.js";
import { Content, Details } from "./details.js";
import { History } from "./history.js";
import { Lineage } from "./lineage.js";
import { Outcomes } from "./outcomes.js";
import { Versions } from "./versions.js";

export function MemoryPage({ id, params, waiting }) {
  const me = useMe();
  const at = pointOfView(params);
  const story = useLoad(async (signal) => {
    const paths = [memoryPath(id), memoryPath(id, "history")];
    const [memory, { events }] = await Promise.all(paths.map((path) => api.get(path, at, signal)));
    return { memory, events };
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
      back=${{ href: link("memories", at), label: "Memories" }}
    >
      ${memory && isPresent && html`<${Actions} memory=${memory} onChanged=${changed} />`}
    <//>
    ${!isPresent && html`<${Vantage} id=${id} at=${at} basis=${memory?.basis} />`}
    <${Loaded} from=${story}>
      ${({ memory, events }) => html`<div class="split">
        <div class="stack">
          <${Content} memory=${memory} at=${at} />
          <${Versions} memory=${memory} at=${at} />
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

const Vantage = ({ id, at, basis }) => html`<p class="banner">
  <span>
    You are looking ${at.run_id ? "inside a run" : "at the past"}${basis && `, as of ${minute(basis.as_of)} UTC`}.
    ${" "}Nothing can be changed from here.
  </span>
  ${
    at.run_id
      ? html`<a href=${runLink(at.run_id)}>Open the run</a>`
      : html`<a href=${memoryLink(id)}>See it as it is now</a>`
  }
</p>`;
