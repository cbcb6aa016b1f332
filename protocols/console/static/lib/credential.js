// The key is kept in session storage, so it is gone when the last tab closes. A new tab asks the open ones.
const NAME = "finagent-memory.credential";
const LEND_MS = 150;
const THIS_TAB = String(Math.random());

const tabs = new BroadcastChannel(NAME);
let onForgotten = () => {};
let onLent = null;

export const kept = () => JSON.parse(sessionStorage.getItem(NAME));

export function keep(credential) {
  onLent = null;
  sessionStorage.setItem(NAME, JSON.stringify(credential));
}

export function whenForgotten(listener) {
  onForgotten = listener;
}

export function forget(cause) {
  tabs.postMessage({ forgotten: kept()?.secret });
  drop(cause);
}

/** Calls `use` with this tab's key, or another tab's. A busy tab may answer after the call to `onSlow`. */
export function borrow(use, onSlow) {
  if (kept()) return use(kept());
  const timer = setTimeout(onSlow, LEND_MS);
  onLent = (credential) => {
    onLent = null;
    clearTimeout(timer);
    use(credential);
  };
  tabs.postMessage({ wanted: THIS_TAB });
}

function drop(cause) {
  sessionStorage.removeItem(NAME);
  onForgotten(cause);
}

tabs.addEventListener("message", ({ data }) => {
  const credential = kept();
  if (credential && data.wanted) tabs.postMessage({ lent: credential, to: data.wanted });
  if (data.lent && data.to === THIS_TAB) onLent?.(data.lent);
  if (credential && data.forgotten === credential.secret) drop();
});
