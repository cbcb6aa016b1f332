// The key lives in session storage, so it goes when the last tab does. Open tabs lend it to a new one.
const NAME = "finagent-memory.credential";
const LEND_MS = 150;

const tabs = new BroadcastChannel(NAME);
let onForgotten = () => {};

export const kept = () => JSON.parse(sessionStorage.getItem(NAME));
export const keep = (credential) => sessionStorage.setItem(NAME, JSON.stringify(credential));

export function whenForgotten(listener) {
  onForgotten = listener;
}

export function forget(cause) {
  tabs.postMessage({ forgotten: kept()?.secret });
  drop(cause);
}

export async function borrow() {
  if (kept()) return kept();
  tabs.postMessage({ wanted: true });
  return new Promise((resolve) => {
    tabs.addEventListener("message", ({ data }) => data.lent && resolve(data.lent));
    setTimeout(resolve, LEND_MS, null);
  });
}

function drop(cause) {
  sessionStorage.removeItem(NAME);
  onForgotten(cause);
}

tabs.addEventListener("message", ({ data }) => {
  const credential = kept();
  if (credential && data.wanted) tabs.postMessage({ lent: credential });
  if (credential && data.forgotten === credential.secret) drop();
});
