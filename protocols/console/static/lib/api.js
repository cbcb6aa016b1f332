// Calls to the public API. A failure is an Error whose message can be shown.
import { forget, kept } from "./credential.js";
import { events } from "./events.js";

// Relative to /console, so that a proxy may serve the whole service under a prefix.
const ROOT = new URL(".", location.href);
const PATIENCE_SECONDS = 60;
const CHECK_SECONDS = 8;
const STREAM = "text/event-stream";

/** Builds a query string. A list becomes a repeated parameter, and empty values are left out. */
export function queryString(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) => [value].flat().map((item) => [name, item]));
  const query = String(new URLSearchParams(pairs.filter(([, item]) => item != null && item !== "")));
  return query && `?${query}`;
}

async function send(method, path, options = {}) {
  const { query = {}, body, secret = kept()?.secret, accept, idempotencyKey, keepalive } = options;
  const { seconds = PATIENCE_SECONDS, file } = options;
  const headers = {
    Authorization: `Bearer ${secret}`,
    ...(body && { "Content-Type": "application/json" }),
    ...(file && { "Content-Type": "application/octet-stream", Accept: `${STREAM}, application/json` }),
    ...(idempotencyKey && { "Idempotency-Key": idempotencyKey }),
  };
  const signal = AbortSignal.any(
    [options.signal, seconds && AbortSignal.timeout(seconds * 1000)].filter(Boolean),
  );
  const request = {
    method,
    headers,
    signal,
    keepalive,
    cache: "no-store",
    body: file ?? (body && JSON.stringify(body)),
  };
  const response = await fetch(new URL(path + queryString(query), ROOT), request).catch(unanswered);
  if (response.ok || response.status === accept) return response;
  const problem = await response.json().catch(() => ({}));
  refuse(problem, response.status, secret);
}

function refuse(problem, status, secret) {
  const error = Object.assign(new Error(problem.detail ?? `The server answered ${status}.`), problem);
  if (status === 401 && secret && secret === kept()?.secret) forget(error);
  throw error;
}

function unanswered() {
  throw new Error("The server did not answer. Check that it is running, and try again.");
}

// A payload may hold an integer that a double would round.
const exact = (_name, value, { source } = {}) =>
  source && /^-?\d+$/.test(source) && !Number.isSafeInteger(value) ? JSON.rawJSON(source) : value;

const call = async (...request) => JSON.parse(await (await send(...request)).text().catch(unanswered), exact);

let lastWrite = {};

/** A write that got no answer may have been done. Sent again, it has the same idempotency key, so it counts once. */
async function write(method, path, body) {
  const request = JSON.stringify([method, path, body]);
  if (lastWrite.request !== request)
    lastWrite = { request, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
  const reply = await call(method, path, { body, idempotencyKey: lastWrite.key });
  lastWrite = {};
  return reply;
}

/** Sends a file, however long that takes. It needs no idempotency key: a document stored again adds nothing. */
async function upload(path, query, file, onProgress) {
  const secret = kept()?.secret;
  const response = await send("POST", path, { query, file, secret, seconds: null });
  if (!response.headers.get("Content-Type")?.startsWith(STREAM)) return response.json().catch(unanswered);
  const stream = events(response);
  for (;;) {
    const { name, data } = (await stream.next().catch(unanswered)).value ?? unanswered();
    if (name === "result") return data;
    if (name === "problem") refuse(data, data.status, secret);
    onProgress(data);
  }
}

/** A template tag that escapes the ids in a path. */
const path = (parts, ...ids) => String.raw({ raw: parts }, ...ids.map(encodeURIComponent));

export const api = {
  path,
  get: (path, query, signal) => call("GET", path, { query, signal }),
  /** A POST that changes nothing, such as a search. */
  ask: (path, body, signal) => call("POST", path, { body, signal }),
  post: (path, body) => write("POST", path, body),
  put: (path, body) => write("PUT", path, body),
  delete: (path) => write("DELETE", path),
  upload,
  /** The response itself, however long it takes. */
  open: (path, query, signal) => send("GET", path, { query, signal, seconds: null }),
  whose: (secret) => call("GET", "v1/me", { secret, seconds: CHECK_SECONDS }),
  health: (signal) => call("GET", "health", { signal, accept: 503, seconds: CHECK_SECONDS }),
  /** A key revokes itself, even if the tab is closed meanwhile. One that has already ended is no failure. */
  revokeOwn: ({ secret, key_id }) =>
    send("DELETE", path`v1/api-keys/${key_id}`, { secret, accept: 401, keepalive: true }),
};

/** The `field` of every page of a listing, together with the first page's other fields. */
export async function allPages(path, field, query, signal) {
  const all = await api.get(path, query, signal);
  while (all.next_cursor) {
    const page = await api.get(path, { ...query, cursor: all.next_cursor }, signal);
    all[field].push(...page[field]);
    all.next_cursor = page.next_cursor;
  }
  return all;
}
