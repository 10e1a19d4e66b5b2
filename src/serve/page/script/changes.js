// Sends this tab's changes, and takes up those of other tabs.

import { Behind, messageOf, pause, remarkOf, request, revision } from "./connection.js";
import { byId, update } from "./dom.js";
import { appliedValue, clearError, isField, isForTyping, keepingTyped, setValue, showError, unapplied, valueOf } from "./fields.js";
import { refreshPresets } from "./presets.js";
import { refreshReport } from "./report.js";
import { announce, known, note } from "./status.js";

/** @typedef {{ revision: number, parts: Record<string, string> }} State */

/** The command answers a request for news within two seconds, unless it is suspended. */
const PATIENCE_MS = 8000;
const RETRY_MS = 1000;
const NOT_APPLIED = "Another tab had changed the scenario, so your last change was not applied. This tab has now caught up.";
const UNDID_OTHER = "That undid a change from another tab. Redo brings it back.";

/** Changes go out one at a time, so that they apply in the order in which they were made. */
let queue = Promise.resolve();
/** How often this tab has caught up. A change that was made before the last time rests on what is no longer so. */
let catchUps = 0;
/** The revision that this tab last took from another. */
let lastTakenUp = -1;
/** The controls whose change is on its way, each field with the value that it sent last. @type {Map<Element, string | false>} */
const busy = new Map();

/**
 * Queues a change. If it is refused, its control gets the reason and the report stays as it is.
 * @param {HTMLElement} control
 * @param {string} path
 * @param {BodyInit} [body]
 */
export function send(control, path, body) {
  // A button or a form acts once, however often it is pressed while it waits.
  if (busy.has(control) && !isField(control) && !control.matches("#undo, #redo")) return;
  const [sent, madeAfter] = [isField(control) && valueOf(control), catchUps];
  const isUnchanged = () => isField(control) && valueOf(control) === sent;
  busy.set(control, sent);
  note({ sending: known.sending + 1 });
  queue = queue.then(async () => {
    try {
      if (madeAfter !== catchUps) throw new Behind();
      const undoesOther = path === "undo" && revision() === lastTakenUp;
      const response = await request(`${revision()}/${path}`, { method: "POST", body });
      const state = await response.json();
      if (control instanceof HTMLFormElement) control.reset();
      show(state, isUnchanged() ? control : undefined);
      announce(undoesOther ? UNDID_OTHER : remarkOf(response));
    } catch (error) {
      // A choice that was refused would pass for one that holds. Typed text stays, to be corrected.
      if (isField(control) && isUnchanged() && (error instanceof Behind || !isForTyping(control))) setValue(control);
      if (error instanceof Behind) await catchUp().then(() => announce(NOT_APPLIED));
      else if (!showError(control, messageOf(error))) announce(messageOf(error));
    }
    if (busy.get(control) === sent) busy.delete(control);
    note({ sending: known.sending - 1 });
  });
}

/**
 * @param {HTMLElement} control
 * @param {object} [values] what to add to its `data-edit`
 */
export function sendEdit(control, values = {}) {
  send(control, "edit", JSON.stringify({ ...JSON.parse(control.dataset.edit ?? ""), ...values }));
}

/** Sends a field's value, unless the command has it or is about to. @param {import("./fields.js").Field} field */
export function apply(field) {
  const value = valueOf(field);
  if (value !== (busy.get(field) ?? appliedValue(field))) sendEdit(field, { value });
  else clearError(field);
}

/** Applies what is typed, and waits for all changes. Throws unless the command then holds what the controls show. */
export async function applyAll() {
  for (const field of unapplied()) apply(field);
  await queue;
  const [refused] = unapplied();
  refused?.scrollIntoView({ block: "center" });
  if (refused) throw new Error("a value in the controls could not be applied. Correct it, or press Esc in its field.");
}

/**
 * @param {State} state
 * @param {Element} [accepted] the field whose value it holds
 */
function show(state, accepted) {
  document.body.dataset.revision = String(state.revision);
  note({ isBehind: false });
  void refreshReport();
  const section = document.activeElement?.closest("section");
  const warnings = () => [...document.querySelectorAll("#servers .warning")];
  const earlier = new Set(warnings());
  keepingTyped(accepted, () => Object.entries(state.parts).forEach(([id, html]) => update(byId(id), html)));
  warnings().findLast((warning) => !earlier.has(warning))?.scrollIntoView({ block: "nearest" });
  // A control that is gone would leave the keyboard at the top of the page.
  if (section && document.activeElement?.matches("body, :disabled")) {
    section.tabIndex = -1;
    section.focus({ preventScroll: true });
  }
  void refreshPresets();
  note();
}

/** The option and the team that a change goes to. A value that was typed for one must not reach another. */
function scope() {
  const team = document.getElementById("showTeam");
  return `${byId("destination").textContent} ${isField(team) ? appliedValue(team) : ""}`;
}

async function catchUp() {
  try {
    const state = /** @type {State} */ (await (await request("state")).json());
    if (state.revision !== revision()) {
      [catchUps, lastTakenUp] = [catchUps + 1, state.revision];
      const meantFor = scope();
      show(state);
      if (scope() !== meantFor && unapplied().length > 0) {
        unapplied().forEach((field) => setValue(field));
        announce(NOT_APPLIED);
      }
    } else if (known.answer instanceof Error) {
      void refreshReport();
    }
    note({ isBehind: false, isStopped: false });
  } catch {
    note({ isStopped: true });
  }
}

/** Waits for news, for as long as the page is open. Only a tab in sight does, as a browser has few connections. */
export async function watch() {
  for (;;) {
    if (document.hidden) {
      note({ isBehind: true });
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    }
    if (known.isBehind || known.isStopped) await (queue = queue.then(catchUp));
    try {
      const latest = await (await request(`${revision()}/news`, { signal: AbortSignal.timeout(PATIENCE_MS) })).json();
      // This tab's own change is news too, and is known once the queue has reached it.
      await (queue = queue.then(() => note({ isBehind: latest > revision() })));
    } catch {
      note({ isStopped: true });
      await pause(RETRY_MS);
    }
  }
}
