import { html, useMemo } from "../lib/ui.js";
import { diffArrays } from "../vendor/diff/diff/array.js";

const MOST_EDITS = 1000;
const LEAST_SHARED = 0.4;

// A figure is one word, so that 2.50 against 0.25 is shown whole.
const words = (text) => text.match(/[\p{L}\p{N}]+(?:[.,'’][\p{L}\p{N}]+)*|\s+|[^]/gu) ?? [];

/** `after`, with what changed since `before` marked. Texts with little in common are left unmarked. */
export function Difference({ before, after, hide }) {
  const parts = useMemo(() => changes(before, after), [before, after]);
  const marked = parts?.map(({ added, removed, value }) => {
    const text = value.join("");
    if (added) return hide !== "added" && html`<ins>${text}</ins>`;
    return removed ? hide !== "removed" && html`<del>${text}</del>` : text;
  });
  return html`<p class="prose" dir="auto">${marked ?? (hide === "added" ? before : after)}</p>`;
}

function changes(before, after) {
  const parts = diffArrays(words(before), words(after), { maxEditLength: MOST_EDITS });
  const shared = parts?.flatMap((part) => (part.added || part.removed ? [] : part.value)).join("") ?? "";
  return shared.length >= LEAST_SHARED * Math.min(before.length, after.length) ? parts : undefined;
}
