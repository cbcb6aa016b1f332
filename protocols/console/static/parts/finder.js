import { adjust } from "../lib/router.js";
import { html } from "../lib/ui.js";
import { following } from "./fields.js";
import { Icon } from "./icon.js";

/** A search box that keeps its text in the URL's `q` as it is typed. */
export const Finder = ({ label, text, onEnter }) => html`<form
  class="query"
  role="search"
  onSubmit=${(event) => {
    event.preventDefault();
    onEnter?.();
  }}
>
  <${Icon} name="search" />
  <input
    type="search"
    ref=${following(text)}
    aria-label=${label}
    placeholder=${label}
    onInput=${({ target }) => adjust({ q: target.value }, { replace: true })}
  />
</form>`;
