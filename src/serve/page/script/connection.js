// Requests to ctxbudget, and the ways in which they fail.

import { known, note } from "./status.js";

/** The request named a revision that is no longer the present one. */
export class Behind extends Error {}

/** The revision that this tab's controls show. */
export function revision() {
  return Number(document.body.dataset.revision);
}

/**
 * Throws an error whose message is fit to show.
 * @param {string} path
 * @param {RequestInit} [options]
 */
export async function request(path, options = {}) {
  const response = await fetch(path, options).catch((error) => (error.name === "AbortError" ? Promise.reject(error) : null));
  // A command that was started again on the same port refuses the old address.
  if (!response || response.status === 403) throw new Error("ctxbudget does not answer. Is it still running?");
  if (response.ok) return response;
  const message = await response.text();
  if (response.status !== 409) throw new Error(message);
  // The newer revision may also be this tab's own.
  if (Number.parseInt(path) === revision() && known.sending === 0) note({ isBehind: true });
  throw new Behind(message);
}

/** The sentence that a reply has for the user, if any. @param {Response} response */
export function remarkOf(response) {
  return decodeURIComponent(response.headers.get("remark") ?? "");
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/** @param {number} milliseconds */
export function pause(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}
