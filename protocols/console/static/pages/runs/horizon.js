// Figures are for one horizon at a time.
import { api, queryString } from "../../lib/api.js";
import { adjust } from "../../lib/router.js";
import { html } from "../../lib/ui.js";
import { Select } from "../../parts/fields.js";

// The API takes a blank for the outcomes that have no horizon, and a URL of the console drops blanks.
const NO_HORIZON = " ";

/** The URL's `horizon` for that of a reply. */
export const horizonParam = (horizon) => horizon ?? NO_HORIZON;

/** `horizon` is as in the console's URL. `query` must not be empty. */
export function getForHorizon(path, query, horizon, signal) {
  const chosen = horizon ? `&horizon=${horizon === NO_HORIZON ? "" : encodeURIComponent(horizon)}` : "";
  return api.get(path + queryString(query) + chosen, {}, signal);
}

export const Horizons = ({ horizon, horizons }) =>
  horizons.length > 1 &&
  html`<${Select}
    label="Horizon"
    options=${horizons.map((one) => [horizonParam(one), one ?? "None"])}
    value=${horizonParam(horizon)}
    onChange=${({ target }) => adjust({ horizon: target.value }, { replace: true })}
  />`;
