import { api } from "./lib/api.js";
import { borrow, forget, keep, kept, switchedTo, whenForgotten } from "./lib/credential.js";
import { dropDraft } from "./lib/draft.js";
import { Me } from "./lib/me.js";
import { html, render, useEffect, useState } from "./lib/ui.js";
import { takeView } from "./lib/wanted-view.js";
import { Shell } from "./parts/shell.js";
import { Outage, SignIn } from "./parts/sign-in.js";

const NOT_REVOKED =
  "You are signed out, but the server did not revoke this visit's key. It expires within 12 hours.";

/** Revokes those of the keys that were made for a visit. */
const revoke = (keys) => Promise.all(keys.filter((key) => key.temporary).map(api.revokeOwn));

function Console() {
  const [{ me, error, outage, checking, signedOut }, setSession] = useState({ checking: true });

  async function signIn(credential) {
    const me = await api.whose(credential.secret);
    keep({ ...credential, holder: JSON.stringify([me.tenant_id, me.pool_id, me.agent_id, me.role]) });
    takeView();
    setSession({ me });
    // If this fails, they are tried again on the next load, and on signing out.
    revoke(credential.replaced ?? []).then(
      () => kept() && keep({ ...kept(), replaced: [] }),
      () => {},
    );
  }

  function resume(credential) {
    keep(credential);
    // A refused key has been forgotten by now. Any other failure says nothing against the key.
    return signIn(credential).catch((error) => kept() && setSession({ outage: error }));
  }

  function switchTo(tenantId) {
    setSession({ checking: true });
    resume(switchedTo(tenantId));
  }

  useEffect(() => {
    whenForgotten((error, keys) => {
      if (!error) dropDraft();
      setSession({ error, signedOut: !error });
      revoke(keys).catch(
        () => kept() || setSession({ error: error ?? new Error(NOT_REVOKED), signedOut: !error }),
      );
    });
    borrow(resume, () => setSession({}));
  }, []);

  const signOut = () => forget();
  if (checking) return html`<main class="gate"><p class="quiet" aria-busy="true">Signing in…</p></main>`;
  if (outage) return html`<${Outage} error=${outage} retry=${() => resume(kept())} onSignOut=${signOut} />`;
  if (!me)
    return html`<${SignIn} ended=${error} signedOut=${signedOut} onKey=${(secret) => signIn({ secret })} />`;
  return html`<${Me.Provider} value=${me}><${Shell} onSignOut=${signOut} onSwitch=${switchTo} /><//>`;
}

render(html`<${Console} />`, document.getElementById("console"));
