// Labelled form controls.
import { capital } from "../lib/format.js";
import { html, useId } from "../lib/ui.js";

/** `control` is a ref to the element itself. */
export function Input({ label, hint, as = "input", control, ...rest }) {
  const id = useId();
  return html`<div class="field">
    <label for=${id}>${label}</label>
    <${as} id=${id} ref=${control} autocomplete="off" aria-describedby=${hint ? `${id}-hint` : null} ...${rest} />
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

export const Checks = ({ label, name, options, initial, onChange }) => html`<fieldset onChange=${onChange}>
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

export const Reason = ({ optional, hint = "Kept in the history.", ...rest }) =>
  html`<${Input}
    name="reason"
    label=${optional ? "Reason (optional)" : "Reason"}
    required=${!optional}
    hint=${hint}
    ...${rest}
  />`;

/** A ref that sets its field only when `value` changes, so that an answer which arrives meanwhile undoes no typing. */
export const following =
  (value = "") =>
  (field) => {
    if (field && field.dataset.shown !== value) field.value = field.dataset.shown = value;
  };
