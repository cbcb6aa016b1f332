import { KINDS, STATUSES, VALIDITIES, VISIBILITIES } from "../../lib/memories.js";
import { adjust, link } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Input, Select } from "../../parts/fields.js";
import { Icon } from "../../parts/icon.js";

const CHOSEN = [
  ["kind", "Kind", [["", "Any"], ...KINDS]],
  ["status", "Status", [["", "Served"], "any", ...STATUSES]],
  ["validity", "Validity", [["", "In force"], "any", ...VALIDITIES]],
  ["visibility", "Space", [["", "Any"], ...VISIBILITIES]],
];
const TYPED = [
  ["symbols", "Symbols"],
  ["pool_id", "Pool"],
  ["agent_id", "Agent"],
];
// Other pages link here with these, so their fields appear only while they are in use.
const LINKED = [
  ["fact_key", "Fact"],
  ["source", "Source"],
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
  if (filters.symbols)
    filters.symbols = filters.symbols
      .split(",")
      .map((symbol) => symbol.trim())
      .filter(Boolean);
  return filters;
}

export function Filters({ params }) {
  function apply(event) {
    event.preventDefault();
    adjust(
      Object.fromEntries([...new FormData(event.currentTarget)].map(([name, value]) => [name, value.trim()])),
    );
  }

  // Set only when the URL changes, so that an answer which arrives meanwhile does not undo typing.
  const follow = (name) => (field) => {
    const value = params[name] ?? "";
    if (field && field.dataset.shown !== value) field.value = field.dataset.shown = value;
  };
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
