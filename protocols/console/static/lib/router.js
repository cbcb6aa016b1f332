// The view lives in the URL's fragment, such as #/memories?kind=lesson, which no server's log receives.
import { queryString } from "./api.js";
import { useEffect, useState } from "./ui.js";

export const link = (path, params = {}) => `#/${path}${queryString(params)}`;

export const runLink = (id) => link(`runs/${encodeURIComponent(id)}`);

export function go(path, params) {
  location.hash = link(path, params);
}

/** Change some parameters of the view. With `replace`, Back skips the old one. */
export function adjust(changes, { replace = false } = {}) {
  const { path, params } = current();
  const target = link(path, { ...params, ...changes });
  if (replace) location.replace(target);
  else location.hash = target;
}

export function useRoute() {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const follow = () => setRoute(current());
    addEventListener("hashchange", follow);
    follow();
    return () => removeEventListener("hashchange", follow);
  }, []);
  return route;
}

function current() {
  const [, path, query] = location.hash.match(/^#?\/?([^?]*)(.*)$/);
  const [section, id] = (path || "memories").split("/");
  return { path, section, id: id && decoded(id), params: Object.fromEntries(new URLSearchParams(query)) };
}

function decoded(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
