// Live events. EventSource cannot send a key, so the stream is read with fetch.
import { api } from "./api.js";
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
      for await (const event of events(response)) if (matters(event)) beat();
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

async function* events(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done;) {
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop();
    for (const line of lines) if (line.startsWith("data:")) yield JSON.parse(line.slice("data:".length));
  }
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
