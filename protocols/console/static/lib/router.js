// The view lives in the URL's fragment, such as #/memories?kind=lesson, which no server's log receives.
import { queryString } from "./api.js";
import { capital } from "./format.js";
import { scrolls } from "./place.js";
import { useLayoutEffect, useState } from "./ui.js";

export const link = (path, params = {}) => `#/${path}${queryString(params)}`;

export const runLink = (id, params) => link(`runs/${encodeURIComponent(id)}`, params);
export const comparisonLink = (ids) => link("comparison", { runs: ids.join(",") });
export const instrumentLink = (id, at) => link(`instruments/${encodeURIComponent(id)}`, at);

const listeners = new Set();
let shown = current();
const origins = new Map();

/** From a page of `section`: the last view that was not such a page, or else the section's list. */
export function wayBack(section, at) {
  const view = origins.get(section);
  if (!view) return { href: link(section, at), label: capital(section) };
  return { href: view.hash || link("memories"), label: view.id ? "Back" : capital(view.section) };
}

export function go(path, params) {
  location.hash = link(path, params);
}

/** Change some parameters of the view. With `replace`, Back skips the old one. False if nothing changed. */
export function adjust(changes, { replace = false } = {}) {
  const { hash, path, params } = shown;
  const target = link(path, { ...params, ...changes });
  const isLeaving = location.hash !== hash;
  if (isLeaving || target === link(path, params)) return false;
  if (replace) location.replace(target);
  else location.hash = target;
  follow(); // At once, so that the next key pressed acts on the new view.
  return true;
}

export function useRoute() {
  const [route, setRoute] = useState(shown);
  useLayoutEffect(() => {
    listeners.add(setRoute);
    return () => listeners.delete(setRoute);
  }, []);
  return route;
}

function follow() {
  if (location.hash === shown.hash) return;
  scrolls.set(shown.hash, scrollY);
  const left = shown;
  shown = current();
  // Going back must not make the page just left the origin, or two pages would lead only to each other.
  const isReturn = left.id && origins.get(left.section)?.hash === shown.hash;
  if (!isReturn && !(left.id && left.section === shown.section)) origins.set(shown.section, left);
  for (const listener of listeners) listener(shown);
}

addEventListener("hashchange", follow);

function current() {
  const { hash } = location;
  const [, path, query] = hash.match(/^#?\/?([^?]*)(.*)$/);
  const [section, id] = (path || "memories").split("/");
  return {
    hash,
    path: path || section,
    section,
    id: id && decoded(id),
    params: Object.fromEntries(new URLSearchParams(query)),
  };
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
