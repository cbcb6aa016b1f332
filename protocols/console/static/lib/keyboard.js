import { useLayoutEffect } from "./ui.js";

/** Runs `actions[key]` when that key is pressed by itself, outside any field or dialog. */
export function useShortcuts(actions) {
  useLayoutEffect(() => {
    function press(event) {
      const isTaken =
        event.target.closest("input, textarea, select") || document.querySelector("dialog[open]");
      if (isTaken || event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
      event.preventDefault();
      actions[event.key](event);
    }
    addEventListener("keydown", press);
    return () => removeEventListener("keydown", press);
  });
}
