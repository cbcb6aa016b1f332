// Where the visitor was in each view, so that going back finds the same rows at the same scroll.
import { useLayoutEffect, useState } from "./ui.js";

const RESTORE_MS = 10_000;

/** By a list's name, how much of it has been asked for. */
export const extents = new Map();
/** By a view's fragment, its scroll when it was left. */
export const scrolls = new Map();

history.scrollRestoration = "manual";

export function useExtent(name, initial) {
  const [, redraw] = useState();
  return [extents.get(name) ?? initial, (extent) => redraw(new Map(extents.set(name, extent)))];
}

/** When `path` changes, scrolls to where the view was left, as its rows arrive, unless the visitor moves first. */
export function useScrollRestoration(path) {
  useLayoutEffect(() => {
    const top = scrolls.get(location.hash) ?? 0;
    scrollTo(0, top);
    if (!top) return;
    const growth = new ResizeObserver(() => scrollTo(0, top));
    const abort = new AbortController();
    const signal = AbortSignal.any([abort.signal, AbortSignal.timeout(RESTORE_MS)]);
    signal.addEventListener("abort", () => growth.disconnect());
    for (const move of ["wheel", "pointerdown", "keydown"])
      addEventListener(move, () => abort.abort(), { signal });
    growth.observe(document.body);
    return () => abort.abort();
  }, [path]);
}
