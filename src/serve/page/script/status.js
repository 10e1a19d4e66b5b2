// The line that says whether the figures can be trusted. It is worked out from the facts, so no step can leave it wrong.

import { byId } from "./dom.js";
import { unapplied } from "./fields.js";

const facts = {
  /** The command did not answer when it was last asked. */
  isStopped: false,
  /** Another tab has changed the scenario, or may have while this one was hidden. */
  isBehind: false,
  /** The changes that are on their way to the command. */
  sending: 0,
  /** @type {"simulating" | "unsure" | "ready" | Error} */
  answer: "simulating",
};

/** @type {Readonly<typeof facts>} */
export const known = facts;

/** @param {Partial<typeof facts>} news */
export function note(news = {}) {
  Object.assign(facts, news);
  const [state, text] = verdict();
  // Writing the same text again would have a screen reader repeat it.
  if (byId("status").textContent !== text) byId("status").textContent = text;
  document.body.dataset.state = state;
}

/** @returns {[state: string, text: string]} */
function verdict() {
  const waiting = unapplied();
  if (facts.isStopped) {
    const work = document.getElementById("not-kept") ? "Your work here was not saved." : "Your work is saved.";
    return ["stopped", `ctxbudget has stopped. ${work} Run it again, and open the address that it prints.`];
  }
  if (facts.isBehind) return ["behind", "Behind: catching up with other tabs…"];
  if (facts.sending > 0) return ["working", "Applying your change…"];
  if (waiting.some((field) => field.hasAttribute("aria-invalid"))) {
    return ["refused", "Not applied: correct the marked value, or press Esc in its field."];
  }
  if (waiting.length > 0) return ["typing", "Not applied yet: leave the field, or press Enter."];
  if (facts.answer instanceof Error) return ["failed", `Not up to date: ${facts.answer.message}`];
  if (facts.answer === "simulating") return ["working", "Simulating…"];
  if (facts.answer === "unsure") return ["working", "Not yet sure: trying other assumptions…"];
  return ["ready", "Up to date."];
}

/** Says what has no field to stand beside. An empty message takes it away. @param {string} message */
export function announce(message) {
  const notice = byId("alert");
  notice.hidden = !message;
  /** @type {Element} */ (notice.firstElementChild).textContent = message;
  if (message) notice.scrollIntoView({ block: "nearest" });
}
