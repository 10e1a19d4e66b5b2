// Turns what the user does into changes. No figure is worked out in the browser: it shows the HTML that comes back.

import { apply, send, sendEdit, watch } from "./changes.js";
import { byId } from "./dom.js";
import { download } from "./downloads.js";
import { clearError, isField, setValue, unapplied } from "./fields.js";
import { refreshPresets } from "./presets.js";
import { refreshReport } from "./report.js";
import { announce, note } from "./status.js";

const controls = byId("controls");

/** Whether the last single click was on a button that acts. */
let clickActed = false;

/** The first click may have moved another control under the pointer. @param {MouseEvent} event */
function ignoreSecondClick(event) {
  if (event.detail < 2 || !clickActed) return;
  event.preventDefault();
  event.stopPropagation();
}

/** @param {HTMLFormElement} form */
function upload(form) {
  const fields = new FormData(form);
  const file = /** @type {File} */ (fields.get("file"));
  const query = new URLSearchParams({ file: file.name, name: String(fields.get("name")) });
  // One byte past the limit is enough to be refused for it.
  send(form, `upload?${query}`, file.slice(0, Number(form.dataset.mostBytes) + 1));
}

/** A change takes a refused value off the page, so an option would be kept without it. @param {HTMLFormElement} form */
function submit(form) {
  const refused = form.closest("#options") ? unapplied().find((field) => field.hasAttribute("aria-invalid")) : undefined;
  if (!refused) return sendEdit(form, Object.fromEntries(new FormData(form)));
  refused.scrollIntoView({ block: "center" });
  announce("Nothing was kept, as a value could not be applied. Correct it, or press Esc in its field.");
}

/** @param {boolean} areShown */
function showControls(areShown) {
  controls.hidden = !areShown;
  byId("toggle").setAttribute("aria-expanded", String(areShown));
  byId("toggle").textContent = areShown ? "Hide the controls" : "Edit the setup";
}

document.addEventListener("mousedown", ignoreSecondClick, true);
document.addEventListener("click", ignoreSecondClick, true);

document.addEventListener("click", ({ target, detail }) => {
  const button = target instanceof Element ? target.closest("button") : null;
  if (detail === 1) clickActed = button !== null && !button.matches("#undo, #redo");
  if (!button || button.matches("[aria-disabled=true]")) return;
  if (button.dataset.edit) sendEdit(button);
  if (button.dataset.step) send(button, button.dataset.step);
  if (button.dataset.download) void download(button);
});

document.addEventListener("input", () => note());

document.addEventListener("change", ({ target }) => {
  if (isField(target)) apply(target);
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.id === "upload") upload(form);
  else if (form.dataset.edit) submit(form);
});

document.addEventListener("keydown", (event) => {
  const { target } = event;
  // A browser reports no change where a value that failed is tried again.
  if (isField(target) && target instanceof HTMLInputElement && event.key === "Enter") apply(target);
  if (isField(target) && event.key === "Escape") {
    setValue(target);
    clearError(target);
    note();
  }
  // A field of text has an undo of its own.
  const isInForm = target instanceof HTMLInputElement && target.form !== null;
  const isTyping = isInForm || unapplied().some((field) => field === target);
  if (!(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z" || isTyping) return;
  event.preventDefault();
  byId(event.shiftKey ? "redo" : "undo").click();
});

byId("close-alert").addEventListener("click", () => announce(""));

byId("toggle").addEventListener("click", () => {
  showControls(controls.hidden);
  // On a phone, the controls or else the answer are at the top.
  scrollTo(0, 0);
});

// With no room for both, the answer comes first.
showControls(!matchMedia("(max-width: 900px)").matches);
void refreshReport();
void refreshPresets();
void watch();
