import { html } from "../lib/ui.js";

const PATHS = {
  memories: "M4 6h16M4 12h16M4 18h10",
  documents: "M6 3h8l4.5 4.5V21H6zM14 3v4.5h4.5M9 12.5h6.5M9 16.5h6.5",
  instruments: "M3 20h18M5.5 20V5H14v15M14 10h4.5v10M8.5 9H11M8.5 12.5H11M8.5 16H11",
  upload: "M12 15V4M7.5 8.5L12 4l4.5 4.5M4.5 15v5h15v-5",
  review: "M4 13l2.5-8h11L20 13v6H4zM4 13h5l1 2h4l1-2h5",
  runs: "M4 4v16h16M8 15l3.5-4.5 3 2.5L20 6",
  access: "M12 12a4.2 4.2 0 1 1-8.4 0 4.2 4.2 0 0 1 8.4 0zh9v3.5M17 12v2.5",
  ledger: "M12 3l7.5 3v6c0 4-3 7.5-7.5 9-4.5-1.5-7.5-5-7.5-9V6zM9 12l2.2 2.2L15.2 10",
  search: "M17 10.5a6.5 6.5 0 1 1-13 0 6.5 6.5 0 0 1 13 0zM15.2 15.2L20 20",
  check: "M5 12.5l4.5 4.5L19 7.5",
  back: "M14 6l-6 6 6 6",
};

export const Icon = ({ name }) =>
  html`<svg class="icon" viewBox="0 0 24 24" aria-hidden="true"><path d=${PATHS[name]} /></svg>`;
