import { keptDraft } from "../lib/draft.js";
import { useAction } from "../lib/loading.js";
import { html, useEffect } from "../lib/ui.js";
import { rememberView } from "../lib/wanted-view.js";
import { Input } from "./fields.js";
import { Problem } from "./states.js";

const RETRY_MS = 3000;

export function SignIn({ ended, signedOut, onKey }) {
  useEffect(() => {
    if (!signedOut) rememberView();
    addEventListener("hashchange", rememberView);
    return () => removeEventListener("hashchange", rememberView);
  }, []);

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
        hint="Or an access token from your identity provider. It is kept until you close the tab."
      />
      <${Problem} error=${action.error ?? ended} />
      <button class="primary" aria-busy=${action.busy}>Sign in</button>
      <p class="quiet">On the server's machine, <code>finagent-memory console</code> signs you in without one.</p>
      <${Unsent} />
    </form>
  </main>`;
}

function Unsent() {
  const fields = keptDraft()?.fields ?? [];
  if (!fields.length) return null;
  return html`
    <p>What you were typing was not saved. Sign in here, open the same dialog, and it will be filled in.</p>
    ${fields.map(({ label, value }) => html`<${Input} as="textarea" readonly label=${label} value=${value} />`)}
  `;
}

export function Outage({ error, retry, onSignOut }) {
  useEffect(() => {
    const timer = setTimeout(retry, RETRY_MS);
    return () => clearTimeout(timer);
  }, [error]);
  return html`<main class="gate">
    <div>
      <h1>The service is unavailable</h1>
      <${Problem} error=${error} />
      <p class="quiet">You are still signed in. This page opens by itself when the service is back.</p>
      <button type="button" onClick=${onSignOut}>Sign out</button>
    </div>
  </main>`;
}
