// Shows the report for the revision that the controls show.

import { Behind, messageOf, pause, request, revision } from "./connection.js";
import { byId, update } from "./dom.js";
import { note } from "./status.js";

/** The assumptions are tried only once the edits pause for this long, since that takes the processor. */
const PAUSE_MS = 300;
/** Only an answer that takes longer than this dims the old one, so that a quick one does not flicker. */
const SLOW_MS = 400;

const report = byId("report");
const narrow = matchMedia("(max-width: 640px)");

/** Aborted when a newer answer is asked for, so that a slow one can never replace it. */
let asking = new AbortController();

/** Shows the answer, and then how sure it is. */
export async function refreshReport() {
  asking.abort();
  asking = new AbortController();
  const { signal } = asking;
  /** @param {string} stage */
  const show = async (stage) => {
    const response = await request(`${revision()}/${stage}?layout=${narrow.matches ? "narrow" : "wide"}`, { signal });
    const answer = /** @type {{ headline: string, report: string }} */ (await response.json());
    signal.throwIfAborted();
    byId("headline").textContent = answer.headline;
    update(report, answer.report);
    report.setAttribute("aria-busy", "false");
    report.classList.remove("stale");
  };
  try {
    report.setAttribute("aria-busy", "true");
    note({ answer: "simulating" });
    setTimeout(() => !signal.aborted && report.matches("[aria-busy=true]") && report.classList.add("stale"), SLOW_MS);
    await show("answer");
    note({ answer: "unsure" });
    await pause(PAUSE_MS);
    await show("confidence");
    note({ answer: "ready" });
  } catch (error) {
    // A tab that is behind asks again once it has caught up.
    if (!signal.aborted && !(error instanceof Behind)) note({ answer: new Error(messageOf(error)) });
  }
}

narrow.addEventListener("change", () => void refreshReport());
