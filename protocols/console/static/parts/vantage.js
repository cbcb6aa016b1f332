// Says that a page shows the past or a run, and leads out of it.
import { minute } from "../lib/format.js";
import { runLink } from "../lib/router.js";
import { html } from "../lib/ui.js";

export const isPresent = (at) => !at.as_of && !at.run_id;

const tense = (basis) =>
  Date.parse(basis?.as_of) > Date.now() ? "ahead, with what is known today" : "at the past";

/** `now` is the link to the same thing in the present. */
export function Vantage({ at, basis, now }) {
  if (isPresent(at)) return null;
  return html`<p class="banner">
    <span>
      You are looking ${at.run_id ? "inside a run" : tense(basis)}${basis && `, as of ${minute(basis.as_of)} UTC`}.
      ${" "}Nothing can be changed from here.
    </span>
    ${at.run_id ? html`<a href=${runLink(at.run_id)}>Open the run</a>` : html`<a href=${now}>See it as it is now</a>`}
  </p>`;
}
