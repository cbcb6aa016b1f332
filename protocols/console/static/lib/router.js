// The view lives in the URL's fragment, such as #/memories?kind=lesson, which no server's log receives.
import { queryString } from "./api.js";
import { scrolls } from "./place.js";
import { useLayoutEffect, useState } from "./ui.js";

export const link = (path, params = {}) => `#/${path}${queryString(params)}`;

export const runLink = (id, params) => link(`runs/${encodeURIComponent(id)}`, params);

const listeners = new Set();
let shown = current();
let origin = null;

/** The view from which the visitor came to a memory's page, if any. */
export const cameFrom = () => origin;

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
  if (!(shown.section === "memories" && shown.id)) origin = shown;
  shown = current();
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
