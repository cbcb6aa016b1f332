// Live events. EventSource cannot send a key, so the stream is read with fetch.
import { api } from "./api.js";
import { events } from "./events.js";
import { useEffect, useState } from "./ui.js";

const GATHER_MS = 400;
const RETRY_MS = 3000;

/** Returns `connected`, and a counter, `pulse`, that goes up after events that the caller cares about. */
export function useFeed(types, matters) {
  const [state, setState] = useState({ connected: false, pulse: 0 });
  const visible = useVisible();

  useEffect(() => {
    // A browser allows six connections to a host, so a hidden tab closes its stream.
    if (!visible || !types.length) return;
    const abort = new AbortController();
    let gathering;
    const beat = () => {
      gathering ??= setTimeout(() => {
        gathering = null;
        setState((last) => ({ ...last, pulse: last.pulse + 1 }));
      }, GATHER_MS);
    };

    async function listen() {
      const response = await api.open("v1/ledger/stream", { type: types }, abort.signal);
      setState((last) => ({ connected: true, pulse: last.pulse + 1 })); // events may have been missed
      for await (const { data } of events(response)) if (matters(data)) beat();
    }

    (async () => {
      while (!abort.signal.aborted) {
        await listen().catch(() => {});
        if (!abort.signal.aborted) setState((last) => ({ ...last, connected: false }));
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    })();
    return () => abort.abort();
  }, [visible]);

  return state;
}

function useVisible() {
  const [visible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const follow = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", follow);
    return () => document.removeEventListener("visibilitychange", follow);
  }, []);
  return visible;
}
