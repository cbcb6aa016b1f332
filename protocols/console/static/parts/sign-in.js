import { useAction } from "../lib/loading.js";
import { html } from "../lib/ui.js";
import { Input } from "./fields.js";
import { Problem } from "./states.js";

export function SignIn({ ended, onKey }) {
  const action = useAction(async (secret) => {
    // A header holds only printable ASCII, and fetch would report anything else as a network error.
    if (!/^[ -~]+$/.test(secret))
      throw new Error("That is not an API key. Paste the whole key, and nothing else.");
    await onKey(secret);
  });

  function submit(event) {
    event.preventDefault();
    action.run(event.target.elements.key.value.trim());
  }

  return html`<main class="gate">
    <form onSubmit=${submit}>
      <img src="console/static/icon.svg" alt="" width="36" height="36" />
      <h1>Sign in to finagent-memory</h1>
      <${Input}
        label="API key"
        name="key"
        type="password"
        required
        autofocus
        hint="It is kept until you close the tab."
      />
      <${Problem} error=${action.error ?? ended} />
      <button class="primary" aria-busy=${action.busy}>Sign in</button>
      <p class="quiet">On the server's machine, <code>finagent-memory console</code> signs you in without one.</p>
    </form>
  </main>`;
}
