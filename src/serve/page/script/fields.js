// The fields that edit the scenario. A field's default is the value that the command holds, so any other is not applied.

/** @typedef {HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement} Field */

const FIELDS = ":is(input, select, textarea)[data-edit]";

/**
 * @param {unknown} element
 * @returns {element is Field}
 */
export function isField(element) {
  return element instanceof Element && element.matches(FIELDS);
}

/**
 * @param {Field} field
 * @returns {field is HTMLInputElement & { type: "checkbox" }}
 */
function isCheckbox(field) {
  return field.type === "checkbox";
}

/** @param {Field} field */
export function valueOf(field) {
  return isCheckbox(field) ? String(field.checked) : field.value;
}

/** @param {Field} field */
export function appliedValue(field) {
  if (isCheckbox(field)) return String(field.defaultChecked);
  if (!(field instanceof HTMLSelectElement)) return field.defaultValue;
  return ([...field.options].find((option) => option.defaultSelected) ?? field.options[0])?.value ?? "";
}

/** Whether its value is typed, and not just picked. @param {Field} field */
export function isForTyping(field) {
  return !isCheckbox(field) && !(field instanceof HTMLSelectElement);
}

/** The fields that show something other than what the figures are for. */
export function unapplied() {
  return [...document.querySelectorAll(FIELDS)].filter(isField).filter((field) => valueOf(field) !== appliedValue(field));
}

/**
 * @param {Field} field
 * @param {string} [value] the applied one, unless it is given
 */
export function setValue(field, value = appliedValue(field)) {
  if (isCheckbox(field)) field.checked = value === "true";
  else if (field.value !== value) field.value = value;
}

/**
 * Runs `change`, which replaces the fields' HTML, and then shows their new values. What is being typed stays.
 * @param {Element | undefined} accepted a field whose value the new HTML holds
 * @param {() => void} change
 */
export function keepingTyped(accepted, change) {
  // A value that was refused gives way to the last good one, unless it is being corrected.
  const isGivenUp = (/** @type {Field} */ field) => field.hasAttribute("aria-invalid") && field !== document.activeElement;
  const typed = unapplied().filter((field) => field !== accepted && !isGivenUp(field));
  const values = new Map(typed.map((field) => [field, valueOf(field)]));
  change();
  unapplied().forEach((field) => setValue(field));
  values.forEach((value, field) => setValue(field, value));
}

/**
 * Puts a message beside a control and scrolls to it. False if the control has no place for one.
 * @param {HTMLElement} control
 * @param {string} message
 */
export function showError(control, message) {
  const place = control.closest("#controls .field");
  if (!place?.isConnected) return false;
  clearError(control);
  const note = Object.assign(document.createElement("p"), { id: `error-${control.id}`, className: "error", textContent: message });
  note.setAttribute("role", "alert");
  // A server's row is long, and its only button is at the top.
  (place.querySelector(":scope > .warnings") ?? place).append(note);
  const faulty = control instanceof HTMLFormElement ? control.querySelector("[name=name]") : control;
  faulty?.setAttribute("aria-invalid", "true");
  faulty?.setAttribute("aria-describedby", note.id);
  note.scrollIntoView({ block: "nearest" });
  return true;
}

/** @param {Element} control */
export function clearError(control) {
  document.getElementById(`error-${control.id}`)?.remove();
  control.removeAttribute("aria-invalid");
  control.removeAttribute("aria-describedby");
}
