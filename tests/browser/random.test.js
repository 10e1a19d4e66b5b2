// Random edits in two tabs. After each, the page's figures must be those of its command. SEED and EDITS give other runs.

import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";

import { launchChromium } from "./harness.js";
import { TEAMS, button, enter, field, namesIn, open, reportText, reproduce, revisionOf, unfold, upload } from "./reviewer.js";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */

const SEED = Number(process.env.SEED ?? 1);
const EDITS = Number(process.env.EDITS ?? 25);
/** Small servers and few sessions, since a debug build runs each comparison twice. */
const SCENARIO = { ...TEAMS, servers: { git: { preset: "git" }, slack: { preset: "slack" } }, workload: { sessions: 3 } };
/** What the team with a known bill pays for each of its people. */
const USD_PER_PERSON = TEAMS.teams.data.actualMonthlyUsd / TEAMS.teams.data.people;

/** Park and Miller's generator, since Math.random takes no seed. */
let state = SEED;
/** @type {<T>(items: T[]) => T} */
const pick = (items) => items[(state = (state * 48271) % 2147483647) % items.length];

/** Picks another of a list's choices. False if it has none. @param {Locator} list */
async function chooseAnother(list) {
  const values = await list.locator("option:not(:checked, :disabled)").evaluateAll((all) => all.map((option) => option.getAttribute("value")));
  return values.length > 0 && list.selectOption(pick(values) ?? "");
}

/** @param {Locator} buttons */
async function pressOne(buttons) {
  const offered = await buttons.and(buttons.page().locator(":not([aria-disabled=true])")).all();
  return offered.length > 0 && pick(offered).click();
}

/** @type {(input: Locator, texts: string[]) => Promise<unknown>} */
async function typeAnother(input, texts) {
  if ((await input.count()) === 0 || (await input.isDisabled())) return false;
  const present = await input.inputValue();
  return enter(input, pick(texts.filter((text) => text !== present)));
}

/** @type {(page: Page, label: string, edit: (control: Locator) => Promise<unknown>) => Promise<unknown>} */
async function inAnyServer(page, label, edit) {
  const row = pick(await page.locator("#servers > li").all());
  if (!row) return false;
  await unfold(row.locator("details"));
  return edit(field(row, label));
}

/** Each gives false where the page does not offer it. @type {Record<string, (page: Page, folder: string) => Promise<unknown>>} */
const ACTIONS = {
  "add a preset": (page) => pressOne(page.locator(`#addPreset-${pick(["git", "time", "notion", "playwright", "slack", "linear"])}`)),
  "add a file": (page, folder) => upload(page, join(folder, "catalogs/billing.json"), pick(["", "second"])),
  "remove a server": (page) => pressOne(page.locator("#servers .remove")),
  loading: (page) => inAnyServer(page, "When its tools load", chooseAnother),
  via: (page) => inAnyServer(page, "How Claude reaches it", chooseAnother),
  toolset: (page) => inAnyServer(page, "Keep only these tools", (input) => typeAnother(input, ["*e*", "*t*", ""])),
  calls: (page) => inAnyServer(page, "Extra calls to it in a session", (input) => typeAnother(input, ["1", "2.5", ""])),
  mode: (page) => chooseAnother(field(page, "Tool search")),
  threshold: (page) => typeAnother(page.getByLabel("On once tools fill"), ["1", "17", "60"]),
  model: (page) => chooseAnother(field(page, "Model")),
  workload: (page) => chooseAnother(field(page, "Kind of sessions")),
  people: (page) => typeAnother(field(page.getByRole("group", { name: pick(["web", "data"]) }), "People"), ["3", "5", "40"]),
  team: (page) => chooseAnother(field(page, "Make changes for")),
  view: (page) => chooseAnother(field(page, "Show")),
  start: (page) => chooseAnother(field(page, "Start changes from")),
  keep: (page) => typeAnother(page.getByLabel("Keep your changes"), ["A", "-b", "c's", "d: e"]),
  "remove an option": (page) => pressOne(page.locator("#kept .remove")),
  discard: (page) => pressOne(button(page, "Discard")),
  undo: (page) => pressOne(button(page, "Undo")),
  redo: (page) => pressOne(button(page, "Redo")),
};

/** Deals every action once before any comes again, and these more often. */
const DECK = [...Object.keys(ACTIONS), "view", "view", "view", "add a preset", "keep"];

test(`after each random edit the figures equal compare --json of the download (seed ${SEED})`, async (t) => {
  const browser = await launchChromium();
  const opened = open(t, browser, SCENARIO).finally(() => t.after(() => browser.close()));
  const { page, folder, server, openTab } = await opened;
  const tabs = [page, await openTab(server.url)];
  const [views, done, deck] = [new Set(), [""], /** @type {string[]} */ ([])];

  while (done.length <= EDITS) {
    if (deck.length === 0) deck.push(...DECK);
    const [name] = deck.splice(pick([...deck.keys()]), 1);
    const [acting, watching] = pick([tabs, tabs.toReversed()]);
    const before = await revisionOf(acting);
    if ((await ACTIONS[name](acting, folder.path)) === false) continue;
    await acting.locator("#status", { hasNotText: "Applying" }).waitFor();
    const revision = await revisionOf(acting);
    if (revision === before) {
      // The page may refuse an edit, but only with a reason that is meant for it.
      const reasons = await acting.locator(".error").allInnerTexts();
      assert.match(reasons.join(), /already|keep or discard|matches no tool/, `${done} ${name}`);
      await acting.keyboard.press("Escape");
      continue;
    }
    done.push(name);

    await watching.locator(`body[data-revision="${revision}"]`).waitFor();
    const checked = reproduce(watching, folder).catch((error) => assert.fail(`after${done.join(", ")}: ${error.message}`));
    const { scenario, result } = await checked;
    assert.equal(await reportText(acting), await reportText(watching));
    views.add(await field(watching, "Show").inputValue());

    assert.deepEqual(Object.entries(scenario.options)[0], ["today", {}]);
    if (namesIn(result)[0] === "today") {
      assert.equal(Math.round(result.teams[1].options[0].monthlyUsd), USD_PER_PERSON * scenario.teams.data.people);
    }
  }
  t.diagnostic(done.slice(1).join(", "));
  assert.deepEqual([...views].sort(), ["change", "modes", "options"]);
});
