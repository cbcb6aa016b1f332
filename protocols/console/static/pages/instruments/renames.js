import { date } from "../../lib/format.js";
import { html } from "../../lib/ui.js";
import { Card } from "../../parts/layout.js";
import { Tags, Time } from "../../parts/marks.js";
import { nameOf } from "./list.js";

function changeIn(version, before) {
  if (version.correction) return "Corrected";
  if (!before) return "First known";
  if (version.valid_to && version.valid_to !== before.valid_to) return "Delisted";
  if (nameOf(version) !== nameOf(before)) return "Renamed";
  return version.symbol === before.symbol ? "Updated" : "New symbol";
}

const Day = ({ of }) => html`<${Time} of=${of} show=${date} />`;

export function Renames({ versions }) {
  // A version that states no names keeps those of the one before.
  const named = versions.map((version, index) => ({
    ...version,
    names: versions.findLast(({ names }, at) => at <= index && names.length)?.names ?? [],
  }));
  const item = (version, index) => html`<li class=${version.corrected ? "bad" : "notice"}>
    <p><strong dir="auto">${nameOf(version)}</strong> <${Tags} of=${[version.symbol]} /></p>
    <p class="quiet">
      ${changeIn(version, named[index - 1])} <${Day} of=${version.known_at} />
      ${version.valid_from && version.valid_from !== version.known_at && html`, from <${Day} of=${version.valid_from} />`}
      ${version.valid_to && html`, listed until <${Day} of=${version.valid_to} />`}
      ${version.corrected && ". Later found wrong."}
    </p>
  </li>`;
  return html`<${Card} title="Names and symbols"><ol class="timeline">${named.map(item)}</ol><//>`;
}
