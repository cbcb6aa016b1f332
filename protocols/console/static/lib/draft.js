// What is typed into a dialog, kept in this tab until it is sent or cancelled, so that it outlives the key.
const NAME = "finagent-memory.draft";

const textFields = (form) => [...form.elements].filter(({ type }) => type === "text" || type === "textarea");

export const keptDraft = () => JSON.parse(sessionStorage.getItem(NAME));
export const dropDraft = () => sessionStorage.removeItem(NAME);

export function saveDraft(dialog, form) {
  const typed = textFields(form).filter((field) => field.value !== field.defaultValue);
  const fields = typed.map(({ name, value, labels }) => ({ name, value, label: labels[0].textContent }));
  sessionStorage.setItem(NAME, JSON.stringify({ dialog, fields }));
}

export function restoreDraft(dialog, form) {
  const draft = keptDraft();
  if (draft?.dialog !== dialog) return;
  for (const { name, value } of draft.fields) {
    form.elements[name].value = value;
    form.elements[name].dispatchEvent(new Event("input", { bubbles: true }));
  }
}
