// The page loses no work, and says when it is not up to date.

import assert from "node:assert/strict";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";

import { launchChromium } from "./harness.js";
import {
  SMALL, TEAMS, addPreset, button, change, choose, downloadJson, enter, field, inState, keep, open, press, ready, reportText,
  revisionOf, serverRow, unfold,
} from "./reviewer.js";

/** @typedef {import("playwright-core").Page} Page */

const browser = await launchChromium();
after(() => browser.close());

/** @type {(page: Page, words: RegExp) => Promise<void>} */
const announced = (page, words) => page.locator("#alert", { hasText: words }).waitFor();

test("undo, redo and a reload lose nothing", async (t) => {
  const { page } = await open(t, browser, SMALL);
  const first = await reportText(page);
  await choose(page, "Tool search", "false");
  const second = await reportText(page);
  assert.notEqual(second, first);

  await page.reload();
  assert.equal(await reportText(page), second);
  await press(page, "Undo");
  assert.equal(await reportText(page), first);
  assert.equal(await field(page, "Tool search").inputValue(), "unset");
  await change(page, () => page.keyboard.press("Control+Shift+Z"));
  assert.equal(await reportText(page), second);
});

test("a tab catches up with another by itself", async (t) => {
  const { page, folder, server, openTab } = await open(t, browser, SMALL);
  const other = await openTab(server.url);
  await addPreset(page, "time");
  await keep(page, "mine");
  await button(other, "Remove mine").waitFor();
  assert.equal(await reportText(other), await reportText(page));
  assert.ok((await downloadJson(other, "Download scenario", folder)).options.mine);

  await press(other, "Undo");
  await announced(other, /another tab. Redo brings it back/);
});

test("a tab that is behind can neither undo, edit nor download", async (t) => {
  const { page, folder, server, openTab } = await open(t, browser, SMALL);
  await addPreset(page, "time");
  const stale = await page.context().newPage();
  // Its requests for news are never answered, as those of a frozen tab would not be read.
  await stale.addInitScript(() => {
    const realFetch = fetch;
    window.fetch = (path, options) => (String(path).endsWith("/news") ? new Promise(() => {}) : realFetch(path, options));
  });
  await stale.goto(server.url);
  await ready(stale);

  await keep(page, "mine");
  await button(stale, "Undo").click();
  await announced(stale, /not applied/);
  await button(stale, "Remove mine").waitFor();

  await addPreset(page, "git");
  await field(stale, "Tool search").selectOption("false");
  await serverRow(stale, "git").waitFor();
  assert.equal(await field(stale, "Tool search").inputValue(), "unset");

  await keep(page, "second");
  await button(stale, "Download scenario").click();
  await announced(stale, /Nothing was downloaded/);
  await inState(stale, "behind");

  const { options } = await downloadJson(await openTab(server.url), "Download scenario", folder);
  assert.deepEqual(Object.keys(options), ["today", "search off", "mine", "second"]);
  assert.equal(options.second.env, undefined);
});

test("a typed value is marked as not applied, and a download applies it first", async (t) => {
  const { page, folder } = await open(t, browser, SMALL);
  const sessions = field(page, "Sessions to simulate");
  await sessions.fill("9");
  await inState(page, "typing");
  assert.equal((await downloadJson(page, "Download scenario", folder)).workload.sessions, 9);

  await sessions.fill("many");
  await button(page, "Download scenario").click();
  await announced(page, /Nothing was downloaded/);
  await inState(page, "refused");
  await sessions.press("Escape");
  await ready(page);
  assert.equal(await sessions.inputValue(), "9");
});

test("it says by itself that the command has stopped, and a download then fails aloud", async (t) => {
  const { page, server } = await open(t, browser, SMALL);
  await server.stop();
  await inState(page, "stopped");
  assert.match(await page.locator("#status").innerText(), /has stopped. Your work is saved/);
  await button(page, "Download scenario").click();
  await announced(page, /Nothing was downloaded.*still running/);
  await field(page, "Tool search").selectOption("false");
  await page.locator(".error", { hasText: "still running" }).waitFor();
  assert.equal(await field(page, "Tool search").inputValue(), "unset");
});

test("work survives a restart, and the user's folder is not touched", async (t) => {
  const { page, folder, server, start, openTab } = await open(t, browser, SMALL);
  const [first, files] = [await reportText(page), readdirSync(folder.path)];
  await addPreset(page, "time");
  await keep(page, "mine");
  await choose(page, "Model", "claude-haiku-4-5");
  const last = await reportText(page);
  await server.stop();

  const again = await openTab((await start()).url);
  assert.equal(await reportText(again), last);
  assert.deepEqual(readdirSync(folder.path), files);
  assert.equal(readFileSync(join(folder.path, "review.json"), "utf8"), JSON.stringify(SMALL));
  await change(again, () => button(again.locator("#restored"), "Start again").click());
  assert.equal(await reportText(again), first);
  await press(again, "Undo");
  assert.equal(await reportText(again), last);
});

test("work on a scenario that has since changed is set aside, and a second command says that it keeps nothing", async (t) => {
  const { page, folder, server, start, openTab } = await open(t, browser, SMALL);
  await addPreset(page, "time");
  await server.stop();
  writeFileSync(join(folder.path, "review.json"), JSON.stringify({ ...SMALL, servers: { git: { preset: "git" } } }));

  const again = await openTab((await start()).url);
  await serverRow(again, "git").waitFor();
  await press(again, "Open the earlier work");
  await serverRow(again, "time").waitFor();
  assert.match(await again.locator("#keeping").innerText(), /earlier version/);

  const second = await openTab((await start()).url);
  assert.match(await second.locator("#not-kept").innerText(), /lost when the command stops.*another `ctxbudget serve`/);
});

test("a double click does one thing, however long its second click takes", async (t) => {
  const servers = Object.fromEntries(["git", "time", "memory", "fetch"].map((name) => [name, { preset: name }]));
  const { page } = await open(t, browser, { ...SMALL, servers });
  for (const isSlow of [false, true]) {
    /** @param {import("playwright-core").Locator} target */
    const doubleClick = async (target) => {
      const before = Number(await revisionOf(page));
      await change(page, () => (isSlow ? target.click() : target.dblclick()));
      // By now the page has changed under the pointer.
      if (isSlow) await page.mouse.down({ clickCount: 2 }).then(() => page.mouse.up({ clickCount: 2 }));
      await ready(page);
      assert.deepEqual([Number(await revisionOf(page)), await page.locator(".error").count()], [before + 1, 0]);
    };
    await doubleClick(page.locator("#servers .remove").first());
    await doubleClick(page.locator("#presets [aria-disabled=false]").first());
    await page.getByLabel("Keep your changes").fill(`slow: ${isSlow}`);
    await doubleClick(button(page, "Keep"));
  }
  assert.equal(await page.locator("#servers > li").count(), 4);
});

test("a slow answer never replaces a newer one", async (t) => {
  const { page } = await open(t, browser, SMALL);
  /** @type {Promise<() => Promise<void>>} */
  const held = new Promise((resolve) => {
    void page.route("**/1/answer*", async (route) => {
      const response = await route.fetch();
      resolve(() => route.fulfill({ response }));
    });
  });
  await choose(page, "Kind of sessions", "coding");
  const release = await held;
  await change(page, () => enter(field(page, "Sessions to simulate"), "9"));
  const newer = await reportText(page);
  await release();
  await page.evaluate(() => fetch("state"));
  assert.equal(await reportText(page), newer);
});

test("the large cookies of other local apps do no harm", async (t) => {
  const { page, server } = await open(t, browser, SMALL);
  const cookie = (/** @type {number} */ place) => ({ name: `app${place}`, value: "x".repeat(4000), url: new URL(server.url).origin });
  await page.context().addCookies(Array.from({ length: 15 }, (_, place) => cookie(place)));
  const reply = await page.reload();
  assert.ok(((await reply?.request().headerValue("cookie")) ?? "").length > 60_000);
  await addPreset(page, "time");
  assert.equal(await serverRow(page, "time").count(), 1);
});

test("a value that was typed for one team does not reach another, and a refused one holds back Keep", async (t) => {
  const { page, server, openTab } = await open(t, browser, TEAMS);
  const other = await openTab(server.url);
  await unfold(serverRow(page, "slack").locator("details"));
  const calls = field(serverRow(page, "slack"), "Extra calls to it in a session");
  await calls.fill("20");
  await choose(other, "Make changes for", "data");
  await announced(page, /not applied/);
  assert.equal(await calls.inputValue(), "");

  await addPreset(page, "time");
  await enter(calls, "5000");
  await serverRow(page, "slack").locator(".error").waitFor();
  await enter(page.getByLabel("Keep your changes"), "mine");
  await announced(page, /Nothing was kept/);
  assert.equal(await calls.inputValue(), "5000");
});
