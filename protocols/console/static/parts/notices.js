// One line that confirms what was just done.
import { html, useEffect, useState } from "../lib/ui.js";

const SHOWN_MS = 6000;
let show = () => {};

export const announce = (text) => show({ text });

export function Notices() {
  const [notice, setNotice] = useState(null);
  show = setNotice;
  useEffect(() => {
    const timer = setTimeout(setNotice, SHOWN_MS, null);
    return () => clearTimeout(timer);
  }, [notice]);
  return html`<div class="notices" role="status">${notice && html`<p>${notice.text}</p>`}</div>`;
}
