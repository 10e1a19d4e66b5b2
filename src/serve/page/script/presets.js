// The search over the presets.

import { messageOf, request } from "./connection.js";
import { byId, update } from "./dom.js";

const search = /** @type {HTMLInputElement} */ (byId("preset-search"));
const list = byId("presets");

/** What the list is for, or is being fetched for. */
let wanted = { search: "", basis: "", shown: Promise.resolve() };

/** Fetches the list again if the search, the model or the servers have changed. */
export function refreshPresets() {
  const basis = list.dataset.basis ?? "";
  if (wanted.search === search.value && wanted.basis === basis) return wanted.shown;
  const isNewSearch = wanted.search !== search.value;
  const mine = (wanted = { search: search.value, basis, shown: Promise.resolve() });
  const show = async () => {
    const html = await (await request(`presets?search=${encodeURIComponent(mine.search)}`)).text();
    if (mine !== wanted) return;
    update(list, html);
    if (isNewSearch) list.scrollTop = 0;
  };
  mine.shown = show().catch((error) => {
    if (mine !== wanted) return;
    mine.basis = "";
    list.replaceChildren(Object.assign(document.createElement("li"), { className: "hint", textContent: messageOf(error) }));
  });
  return mine.shown;
}

search.addEventListener("input", () => void refreshPresets());

byId("search").addEventListener("submit", async (event) => {
  event.preventDefault();
  await refreshPresets();
  if (search.value.trim()) list.querySelector("button")?.click();
});

byId("adding").addEventListener("keydown", (event) => {
  const stops = [search, ...list.querySelectorAll("button")];
  const from = stops.findIndex((stop) => stop === event.target);
  if (from < 0 || (event.key !== "ArrowDown" && event.key !== "ArrowUp")) return;
  event.preventDefault();
  stops[from + (event.key === "ArrowDown" ? 1 : -1)]?.focus();
});
