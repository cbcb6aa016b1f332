// The view that a visitor asked for before signing in. Local storage, as `console` signs in through a new tab.
const NAME = "finagent-memory.wanted-view";
const KEPT_MS = 15 * 60 * 1000;

export function rememberView() {
  if (location.hash) localStorage.setItem(NAME, JSON.stringify({ hash: location.hash, at: Date.now() }));
}

/** The view's fragment, once, or "". */
export function takeView() {
  const wanted = JSON.parse(localStorage.getItem(NAME));
  localStorage.removeItem(NAME);
  return wanted && Date.now() - wanted.at < KEPT_MS ? wanted.hash : "";
}
