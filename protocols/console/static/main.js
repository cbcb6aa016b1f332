import { api } from "./lib/api.js";
import { borrow, forget, keep, kept, whenForgotten } from "./lib/credential.js";
import { Me } from "./lib/me.js";
import { html, render, useEffect, useState } from "./lib/ui.js";
import { Shell } from "./parts/shell.js";
import { SignIn } from "./parts/sign-in.js";

function Console() {
  const [{ me, error, checking }, setSession] = useState({ checking: true });

  async function signIn(credential) {
    const me = await api.whose(credential.secret);
    keep(credential);
    setSession({ me });
  }

  async function signOut() {
    // Revoke a key that was made for this visit. If the server is down, the key still expires later.
    if (kept()?.temporary) await api.delete(api.path`v1/api-keys/${me.key_id}`).catch(() => {});
    forget();
  }

  useEffect(() => {
    whenForgotten((error) => setSession({ error }));
    borrow(
      (credential) => signIn(credential).catch((error) => setSession({ error })),
      () => setSession({}),
    );
  }, []);

  if (checking) return null;
  if (!me) return html`<${SignIn} ended=${error} onKey=${(secret) => signIn({ secret })} />`;
  return html`<${Me.Provider} value=${me}><${Shell} onSignOut=${signOut} /><//>`;
}

render(html`<${Console} />`, document.getElementById("console"));
