// Labelled form controls.
import { capital, iso, parseTime } from "../lib/format.js";
import { html, useId } from "../lib/ui.js";

/** `control` is a ref to the element itself. */
export function Input({ label, hint, as = "input", control, ...rest }) {
  const id = useId();
  return html`<div class="field">
    <label for=${id}>${label}</label>
    <${as} id=${id} ref=${control} autocomplete="off" aria-describedby=${hint && `${id}-hint`} ...${rest} />
    ${hint && html`<small id="${id}-hint">${hint}</small>`}
  </div>`;
}

/** `options` holds values, or pairs of a value and its label. */
export function Select({ options, initial, ...rest }) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, capital(option)]));
  return html`<${Input} as="select" ...${rest}>
    ${pairs.map(
      ([value, label]) => html`<option value=${value} defaultSelected=${value === initial}>
        ${label}
      </option>`,
    )}
  <//>`;
}

export const Check = ({ label, ...rest }) =>
  html`<label class="check"><input type="checkbox" ...${rest} />${label}</label>`;

export const Checks = ({ label, name, options, initial }) => html`<fieldset>
  <legend>${label}</legend>
  ${options.map(
    (value) =>
      html`<${Check}
        name=${name}
        value=${value}
        label=${capital(value)}
        defaultChecked=${initial.includes(value)}
      />`,
  )}
</fieldset>`;

export const Reason = ({ optional, hint = "Kept in the history." }) =>
  html`<${Input}
    name="reason"
    label=${optional ? "Reason (optional)" : "Reason"}
    required=${!optional}
    hint=${hint}
  />`;

/** A date and time in UTC. `onTime` gets RFC 3339, or "" once the field is cleared. */
export function Moment({ time, onTime, ...rest }) {
  const at = parseTime(time);
  const report = ({ target }) =>
    target.validity.badInput || onTime(target.value && iso(parseTime(target.value)));
  const value = Number.isNaN(at) ? "" : iso(at).slice(0, 16);
  return html`<${Input}
    type="datetime-local"
    max="9999-12-31T23:59"
    value=${value}
    onChange=${report}
    ...${rest}
  />`;
}
