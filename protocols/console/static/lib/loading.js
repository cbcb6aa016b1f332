// Hooks that fetch. The last reply stays visible until the next arrives, and an outdated reply is dropped.
import { api } from "./api.js";
import { extents } from "./place.js";
import { useEffect, useRef, useState } from "./ui.js";

/** Calls `load(signal)` whenever `inputs` changes in value. */
export function useLoad(load, inputs = []) {
  const [answer, setAnswer] = useState({});
  const [attempt, setAttempt] = useState(0);
  const asked = JSON.stringify([inputs, attempt]);
  useEffect(() => {
    const abort = new AbortController();
    const settle = (result) => abort.signal.aborted || setAnswer({ ...result, asked });
    load(abort.signal).then(
      (data) => settle({ data }),
      (error) => settle({ error }),
    );
    return () => abort.abort();
  }, [asked]);
  const busy = answer.asked !== asked;
  return {
    ...answer,
    error: busy ? undefined : answer.error,
    busy,
    reload: () => setAttempt((count) => count + 1),
  };
}

export const useGet = (path, query) => useLoad((signal) => api.get(path, query, signal), [path, query]);

/**
 * A listing whose `data[field]` grows by `fetchPage(cursor, signal)` with each call of `more`.
 * When `version` changes, or the visitor comes back, it is read again to the same length.
 */
export function usePaged(fetchPage, field, inputs, version) {
  const name = JSON.stringify([field, inputs]);

  async function longer(data, signal) {
    const { next_cursor, [field]: rows } = await fetchPage(data.next_cursor, signal);
    return { ...data, next_cursor, pages: data.pages + 1, [field]: [...data[field], ...rows] };
  }

  const loading = useLoad(
    async (signal) => {
      let data = { ...(await fetchPage(null, signal)), pages: 1 };
      while (data.next_cursor && data.pages < extents.get(name)) data = await longer(data, signal);
      return data;
    },
    [name, version],
  );
  const [grown, setGrown] = useState({});
  const data = grown.from === loading.data ? grown.data : loading.data;

  async function more() {
    extents.set(name, data.pages + 1);
    setGrown({ from: loading.data, data: await longer(data) });
  }

  return { ...loading, data, more: data?.next_cursor && !loading.busy ? more : null };
}

export const usePages = (path, field, query, version) =>
  usePaged((cursor, signal) => api.get(path, { ...query, cursor }, signal), field, [path, query], version);

/** Reloads a `useLoad` some seconds after each answer. */
export function useRefresh(loading, seconds) {
  useEffect(() => {
    const timer = loading.busy ? null : setTimeout(loading.reload, seconds * 1000);
    return () => clearTimeout(timer);
  }, [loading.busy, loading.asked]);
}

/** Runs a user's action one at a time, and keeps its error to show. */
export function useAction(action) {
  const [state, setState] = useState({});
  const running = useRef(false);
  async function run(...given) {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      setState({ result: await action(...given) });
    } catch (error) {
      setState({ error });
    } finally {
      running.current = false;
    }
  }
  return { ...state, run };
}
