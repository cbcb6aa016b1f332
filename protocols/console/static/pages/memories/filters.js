import { KINDS, STATUSES, VALIDITIES, VISIBILITIES } from "../../lib/memories.js";
import { adjust, link } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Input, Select, following } from "../../parts/fields.js";
import { Icon } from "../../parts/icon.js";

const CHOSEN = [
  ["kind", "Kind", [["", "Any"], ...KINDS]],
  ["status", "Status", [["", "Served"], "any", ...STATUSES]],
  ["validity", "Validity", [["", "In force"], "any", ...VALIDITIES]],
  ["visibility", "Space", [["", "Any"], ...VISIBILITIES]],
];
const TYPED = [
  ["about", "Company"],
  ["symbols", "Symbols"],
  ["pool_id", "Pool"],
  ["agent_id", "Agent"],
];
// Other pages link here with these, so their fields appear only while they are in use.
const LINKED = [
  ["fact_key", "Fact"],
  ["source", "Source"],
  ["document_id", "Document"],
  ["derived_from", "Derived from"],
];
const NAMES = [...CHOSEN, ...TYPED, ...LINKED].map(([name]) => name);

/** The API's filters for a view. */
export function filtersIn(params) {
  const filters = Object.fromEntries(
    NAMES.filter((name) => params[name]).map((name) => [name, params[name]]),
  );
  if (filters.status === "any") filters.status = STATUSES;
  if (filters.validity === "any") filters.validity = VALIDITIES;
  if (filters.symbols) filters.symbols = symbolsIn(filters.symbols);
  return filters;
}

/** The API matches symbols exactly, so ask for each way of reading the text. A symbol may hold a space. */
function symbolsIn(text) {
  const typed = [...text.split(/[,;]/), ...text.split(/[,;\s]/)].map((symbol) => symbol.trim());
  const readings = typed.flatMap((symbol) => [symbol, symbol.replace(/^\$/, "").toUpperCase()]);
  return [...new Set(readings)].filter(Boolean);
}

/** `onRepeat` is called when the form is sent as it already stood. */
export function Filters({ params, onRepeat }) {
  function apply(event) {
    event.preventDefault();
    const fields = [...new FormData(event.currentTarget)].map(([name, value]) => [name, value.trim()]);
    if (!adjust(Object.fromEntries(fields)) && event.type === "submit") onRepeat();
  }

  const follow = (name) => following(params[name]);
  const typed = [...TYPED, ...LINKED.filter(([name]) => params[name])];
  const isFiltered = ["q", ...NAMES].some((name) => params[name]);

  return html`<form class="filters" role="search" onSubmit=${apply} onChange=${apply}>
    <div class="query">
      <${Icon} name="search" />
      <input
        type="search"
        name="q"
        ref=${follow("q")}
        aria-label="Search"
        placeholder="Search by words or by meaning"
      />
      <button class="primary">Search</button>
    </div>
    <div class="narrowing">
      ${CHOSEN.map(
        ([name, label, options]) =>
          html`<${Select} name=${name} label=${label} options=${options} control=${follow(name)} />`,
      )}
      ${typed.map(
        ([name, label]) => html`<${Input}
          key=${name}
          name=${name}
          label=${label}
          placeholder="Any"
          control=${follow(name)}
        />`,
      )}
      ${isFiltered && html`<a href=${link("memories", { as_of: params.as_of, run_id: params.run_id })}>Clear</a>`}
    </div>
  </form>`;
}
