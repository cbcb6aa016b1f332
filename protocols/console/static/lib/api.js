// Calls to the public API. A failure is an Error whose message can be shown.
import { forget, kept } from "./credential.js";

// Relative to /console, so that a proxy may serve the whole service under a prefix.
const ROOT = new URL(".", location.href);

/** Builds a query string. A list becomes a repeated parameter, and empty values are left out. */
export function queryString(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  const query = String(new URLSearchParams(pairs.filter(([, item]) => item != null && item !== "")));
  return query && `?${query}`;
}

async function send(method, path, { query = {}, body, signal, secret = kept()?.secret, accept } = {}) {
  const headers = { Authorization: `Bearer ${secret}`, ...(body && { "Content-Type": "application/json" }) };
  const request = { method, headers, signal, cache: "no-store", body: body && JSON.stringify(body) };
  const response = await fetch(new URL(path + queryString(query), ROOT), request).catch(() => {
    throw new Error("The server did not answer. Check that it is running, and try again.");
  });
  if (response.ok || response.status === accept) return response;
  const problem = await response.json().catch(() => ({}));
  const error = Object.assign(
    new Error(problem.detail ?? `The server answered ${response.status}.`),
    problem,
  );
  if (response.status === 401 && secret === kept()?.secret) forget(error);
  throw error;
}

// A payload may hold an integer that a double would round.
const exact = (_name, value, { source } = {}) =>
  source && /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value;

const call = async (...request) => JSON.parse(await (await send(...request)).text(), exact);

export const api = {
  /** A template tag that escapes the ids in a path. */
  path: (parts, ...ids) => String.raw({ raw: parts }, ...ids.map(encodeURIComponent)),
  get: (path, query, signal) => call("GET", path, { query, signal }),
  post: (path, body, signal) => call("POST", path, { body, signal }),
  put: (path, body) => call("PUT", path, { body }),
  delete: (path) => call("DELETE", path),
  open: (path, query, signal) => send("GET", path, { query, signal }),
  whose: (secret) => call("GET", "v1/me", { secret }),
  health: (signal) => call("GET", "health", { signal, accept: 503 }),
};
