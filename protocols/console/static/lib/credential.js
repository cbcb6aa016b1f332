// The key is kept in session storage, so it is gone when the last tab closes. A new tab asks the open ones.
// A credential may carry `others`, keys to other tenants, and `replaced`, earlier keys that are yet to be revoked.
const NAME = "finagent-memory.credential";
const SIGNED_OUT = "null";
const LEND_MS = 150;
const THIS_TAB = String(Math.random());

const tabs = new BroadcastChannel(NAME);
let onForgotten = () => {};
let onLent = null;

export const kept = () => JSON.parse(sessionStorage.getItem(NAME));

export function keysIn(credential) {
  if (!credential) return [];
  const { others = [], replaced = [], ...own } = credential;
  return [own, ...others, ...replaced];
}

export function keep(credential) {
  onLent = null;
  sessionStorage.setItem(NAME, JSON.stringify(credential));
}

/** The same keys, with the one for this tenant in use. */
export function switchedTo(tenantId) {
  const { others, replaced, ...own } = kept();
  const chosen = others.find((other) => other.tenant_id === tenantId);
  return { ...chosen, others: [own, ...others.filter((other) => other !== chosen)], replaced };
}

export function whenForgotten(listener) {
  onForgotten = listener;
}

/** Signs out this tab, and the others that use one of its keys. */
export function forget(cause) {
  const keys = keysIn(kept());
  tabs.postMessage({ forgotten: keys.map((key) => key.secret), cause: cause?.message });
  drop(cause, keys);
}

/** Calls `use` with this tab's key, or another tab's. A busy tab may answer after the call to `onNone`. */
export function borrow(use, onNone) {
  if (kept()) return use(kept());
  if (sessionStorage.getItem(NAME) === SIGNED_OUT) return onNone();
  const offers = [];
  onLent = (credential) => offers.push(credential);
  tabs.postMessage({ wanted: THIS_TAB });
  setTimeout(() => {
    onLent = offers.length ? null : use;
    // If the open tabs are different people, there is no telling which of them this one should be.
    if (new Set(offers.map((offer) => offer.holder)).size === 1) use(offers[0]);
    else onNone();
  }, LEND_MS);
}

function drop(cause, keys) {
  sessionStorage.setItem(NAME, SIGNED_OUT);
  onForgotten(cause, keys);
}

tabs.addEventListener("message", ({ data }) => {
  const credential = kept();
  if (credential && data.wanted) tabs.postMessage({ lent: credential, to: data.wanted });
  if (data.lent && data.to === THIS_TAB) onLent?.(data.lent);
  if (data.forgotten?.includes(credential?.secret)) drop(data.cause && new Error(data.cause), []);
});
