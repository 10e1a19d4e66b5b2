// A download is fetched by the script, since a link would fail in silence, and would not wait for a typed value.

import { applyAll } from "./changes.js";
import { messageOf, remarkOf, request, revision } from "./connection.js";
import { announce } from "./status.js";

/** The browser has long since begun to save the file by then. */
const KEEP_MS = 60_000;

/** @param {HTMLElement} button */
export async function download(button) {
  if (button.hasAttribute("aria-busy")) return;
  button.setAttribute("aria-busy", "true");
  try {
    await applyAll();
    const response = await request(`${revision()}/${button.dataset.download}`);
    const name = decodeURIComponent(response.headers.get("content-disposition")?.split("''")[1] ?? "");
    const href = URL.createObjectURL(await response.blob());
    Object.assign(document.createElement("a"), { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEEP_MS);
    announce(remarkOf(response));
  } catch (error) {
    announce(`Nothing was downloaded: ${messageOf(error)}`);
  }
  button.removeAttribute("aria-busy");
}
