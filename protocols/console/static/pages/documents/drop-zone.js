// Takes a file that is dropped anywhere on the page, or chosen with the button.
import { html, useLayoutEffect, useRef, useState } from "../../lib/ui.js";
import { Icon } from "../../parts/icon.js";
import { Problem } from "../../parts/states.js";
import { Upload } from "./upload.js";

const SEVERAL = new Error(
  "Drop one file at a time, as each has its own date. `finagent-memory import` loads many.",
);

export function DropZone({ onStored }) {
  const [file, setFile] = useState(null);
  const [error, setError] = useState(null);
  const [isOver, setOver] = useState(false);

  function take(files) {
    setError(files.length > 1 ? SEVERAL : null);
    if (files.length === 1) setFile(files[0]);
  }

  useLayoutEffect(() => {
    function drag(event) {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault(); // Or the browser would leave the console to show the file.
      setOver(event.type === "dragover");
      if (event.type === "drop" && !document.querySelector("dialog[open]")) take(event.dataTransfer.files);
    }
    const abort = new AbortController();
    for (const type of ["dragover", "dragleave", "drop"])
      addEventListener(type, drag, { signal: abort.signal });
    return () => abort.abort();
  }, []);

  return html`
    <div class="drop ${isOver ? "over" : ""}">
      <${Icon} name="upload" />
      <p><strong>Drop a file here</strong> <span class="quiet">PDF, HTML, docx, Markdown or text, up to 100 MiB</span></p>
      <${FileButton} label="Choose a file" onFiles=${take} />
    </div>
    <${Problem} error=${error} />
    ${file && html`<${Upload} file=${file} onStored=${onStored} onClose=${() => setFile(null)} />`}
  `;
}

export function FileButton({ label, onFiles }) {
  const input = useRef();

  function chosen({ target }) {
    onFiles([...target.files]);
    target.value = ""; // So that the same file can be chosen again.
  }

  return html`
    <button type="button" onClick=${() => input.current.click()}>${label}</button>
    <input type="file" hidden ref=${input} onChange=${chosen} />
  `;
}
