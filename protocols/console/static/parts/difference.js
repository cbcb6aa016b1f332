import { html, useMemo } from "../lib/ui.js";
import { diffArrays } from "../vendor/diff/diff/array.js";

const MOST_EDITS = 1000;
const LEAST_SHARED = 0.4;
const FEW_WORDS = 12; // Spaces count.

// A figure is one word, so that 2.50 against 0.25 is shown whole. In a script without spaces, each character is.
const UNSPACED = ["Han", "Hiragana", "Katakana", "Thai", "Lao", "Khmer", "Myanmar"].map(
  (name) => `\\p{sc=${name}}`,
);
const LETTER = `[[\\p{L}\\p{M}\\p{N}]--[${UNSPACED.join("")}]]`;
const WORD = new RegExp(`${LETTER}+(?:[.,'’]${LETTER}+)*|\\s+|.\\p{M}*`, "gv");
const words = (text) => text.match(WORD) ?? [];

/** `after`, with what changed since `before` marked. Long texts with little in common are left unmarked. */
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
  const [old, fresh] = [words(before), words(after)];
  const parts = diffArrays(old, fresh, { maxEditLength: MOST_EDITS });
  if (Math.max(old.length, fresh.length) <= FEW_WORDS) return parts;
  const shared = parts?.flatMap((part) => (part.added || part.removed ? [] : part.value)).join("") ?? "";
  return shared.length >= LEAST_SHARED * Math.min(before.length, after.length) ? parts : undefined;
}
