// Hooks that fetch. The last reply stays visible until the next arrives, and an outdated reply is dropped.
import { api } from "./api.js";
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
  return { ...answer, busy: answer.asked !== asked, reload: () => setAttempt((count) => count + 1) };
}

export const useGet = (path, query) => useLoad((signal) => api.get(path, query, signal), [path, query]);

/** A listing whose `data[field]` grows by a page with each call of `more`. */
export function usePages(path, field, query, version) {
  const first = useLoad((signal) => api.get(path, query, signal), [path, query, version]);
  const [grown, setGrown] = useState({});
  const data = grown.from === first.data ? grown.data : first.data;

  async function more() {
    const page = await api.get(path, { ...query, cursor: data.next_cursor });
    setGrown({ from: first.data, data: { ...page, [field]: [...data[field], ...page[field]] } });
  }

  return { ...first, data, more: data?.next_cursor && !first.busy ? more : null };
}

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
