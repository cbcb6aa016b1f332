// The instruments that a memory is linked to, and mending those links.
import { api } from "../../lib/api.js";
import { excerpt } from "../../lib/format.js";
import { may, useMe } from "../../lib/me.js";
import { memoryPath } from "../../lib/memories.js";
import { instrumentLink } from "../../lib/router.js";
import { html, useState } from "../../lib/ui.js";
import { FormDialog } from "../../parts/dialog.js";
import { Input, Reason } from "../../parts/fields.js";
import { Card } from "../../parts/layout.js";
import { announce } from "../../parts/notices.js";
import { Empty } from "../../parts/states.js";
import { isPresent } from "../../parts/vantage.js";

export const matchedWords = ({ matched }) =>
  matched.length ? `named as ${matched.map((words) => `“${words}”`).join(", ")}` : "linked by a person";

export function Instruments({ memory, at, onChanged }) {
  const mayMend = may(useMe(), "judge") && isPresent(at);
  const [open, setOpen] = useState(null);
  if (!memory.instruments.length && !mayMend) return null;
  const item = (linked) => html`<li key=${linked.instrument_id}>
    <div>
      <a href=${instrumentLink(linked.instrument_id, at)}>${linked.symbol}</a>
      <p class="byline">${matchedWords(linked)}</p>
    </div>
    ${
      mayMend &&
      html`<button type="button" class="plain" onClick=${() => setOpen({ dialog: Unlink, linked })}>Wrong link</button>`
    }
  </li>`;
  const add = html`<button type="button" class="plain" onClick=${() => setOpen({ dialog: Link })}>Add a link</button>`;
  return html`<${Card} title="Instruments" actions=${mayMend && add}>
    ${
      memory.instruments.length
        ? html`<ul class="rows mendable">${memory.instruments.map(item)}</ul>`
        : html`<${Empty}>It names none that is known.<//>`
    }
    ${
      open &&
      html`<${open.dialog} memory=${memory} linked=${open.linked} onDone=${onChanged} onClose=${() => setOpen(null)} />`
    }
  <//>`;
}

function Mend({ memory, title, verb, did, change, onDone, onClose, children }) {
  async function submit(fields) {
    await api.post(memoryPath(memory.memory_id, "instruments"), { ...fields, ...change });
    announce(did);
    onDone();
  }

  return html`<${FormDialog} title=${title} subject=${memory.memory_id} verb=${verb} onSubmit=${submit} onClose=${onClose}>
    <blockquote class="prose" dir="auto">${excerpt(memory.text)}</blockquote>
    <p class="quiet">It holds from now, for this memory and its copies. Reads of the past stay as they were.</p>
    ${children}
    <${Reason} />
  <//>`;
}

export const Unlink = ({ linked: { instrument_id, symbol }, ...props }) => html`<${Mend}
  ...${props}
  title="This is not about ${symbol}"
  verb="Remove the link"
  did="The link is removed."
  change=${{ action: "remove", instrument_id }}
/>`;

const Link = (props) => html`<${Mend}
  ...${props}
  title="Link this memory to a company"
  verb="Link"
  did="The link is added."
  change=${{ action: "add" }}
>
  <${Input} name="instrument_id" label="Company" required hint="Its name, symbol or id." />
<//>`;
