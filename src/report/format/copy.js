// Makes the Copy buttons work. They stay hidden where this does not run.

document.documentElement.classList.add("can-copy");

document.addEventListener("click", async ({ target }) => {
  if (!(target instanceof HTMLButtonElement) || !target.matches(".copy")) return;
  const lines = /** @type {HTMLElement} */ (target.previousElementSibling);
  getSelection()?.selectAllChildren(lines);
  try {
    await navigator.clipboard.writeText(lines.innerText.trimEnd());
    target.textContent = "Copied";
  } catch {
    // A page that came over plain HTTP has no clipboard, and the lines are selected.
    target.textContent = "Press Ctrl-C";
  }
  setTimeout(() => (target.textContent = "Copy"), 2000);
});
