// The page answers the last change, and its figures are those of the command that it prints.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { launchChromium, launchFirefox } from "./harness.js";
import {
  SMALL, TEAMS, addPreset, answerOf, button, change, choose, download, downloadJson, enter, example, field, inState, keep,
  namesIn, open, press, reportText, reproduce, run, serverRow, setInServer, showsDollars, upload,
} from "./reviewer.js";

const browser = await launchChromium();
after(() => browser.close());

/**
 * @param {import("node:test").TestContext} t
 * @param {import("playwright-core").Browser} someBrowser
 */
async function mainPath(t, someBrowser) {
  const { page, folder, server, openTab } = await open(t, someBrowser, SMALL);
  await addPreset(page, "grafana");
  await change(page, () => enter(field(serverRow(page, "grafana"), "Extra calls to it in a session"), "2"));
  await change(page, () => upload(page, join(folder.path, "catalogs/billing.json")));
  await setInServer(page, "slack", "When its tools load", "true");
  await choose(page, "Tool search", "auto");
  await change(page, () => enter(page.getByLabel("On once tools fill"), "4"));
  await choose(page, "Kind of sessions", "mcp-heavy");
  await keep(page, "Ann's plan");
  await choose(page, "Model", "claude-haiku-4-5");
  await press(page, "Undo");
  await press(page, "Redo");

  const { scenario, result, command } = await reproduce(page, folder);
  assert.deepEqual(Object.keys(scenario.options), ["today", "search off", "Ann's plan", "what if"]);
  assert.deepEqual(namesIn(result), ["Ann's plan", "what if"]);
  const plan = scenario.options["Ann's plan"];
  assert.deepEqual(plan.env, { ENABLE_TOOL_SEARCH: "auto:4" });
  assert.deepEqual(plan.servers.slack, { alwaysLoad: true });
  assert.deepEqual(plan.servers.grafana, { preset: "grafana", usage: 0, callsPerSession: 2 });
  assert.deepEqual(scenario.options["what if"], { ...plan, model: "claude-haiku-4-5" });
  assert.equal(result.inputs.workload.name, "mcp-heavy");
  assert.deepEqual(JSON.parse(readFileSync(join(folder.path, "review.json"), "utf8")), SMALL);

  await run(`${command} --out out`, folder);
  const other = await openTab(server.url);
  /** @param {import("playwright-core").Page} of */
  const texts = (of) => of.locator("main").locator("h1, h2, p, li, dt, dd, th, td, figure > div:not(.narrow) text").allTextContents();
  const written = await page.context().newPage();
  await written.goto(pathToFileURL(join(folder.path, "out/report.html")).href);
  assert.deepEqual(await texts(page), await texts(written));
  await written.close();

  await other.bringToFront();
  await choose(other, "Show", "modes");
  await page.bringToFront();
  await page.locator("#command", { hasText: "--modes" }).waitFor();
  assert.deepEqual(namesIn((await reproduce(page, folder)).result), ["true", "false", "auto", "auto:4"]);
  await server.stop();
  await inState(page, "stopped");
}

test("the main path works in Chromium", (t) => mainPath(t, browser));

test("the main path works in Firefox", async (t) => {
  const firefox = await launchFirefox();
  try {
    await t.test("from a change to its download", (inner) => mainPath(inner, firefox.browser));
  } finally {
    await firefox.close();
  }
});

test("with no scenario there are lines to copy or nothing to change, and an added server is priced", async (t) => {
  const { page, folder } = await open(t, browser);
  const { result: first } = await reproduce(page, folder);
  if (first.keepCurrent) assert.match(await page.locator(".decision").innerText(), /change nothing/i);
  else await button(page.locator(".decision"), "Copy").first().waitFor();
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await button(page.locator("#command"), "Copy").click();
  assert.match(await page.evaluate(() => navigator.clipboard.readText()), /^ctxbudget compare my-servers.json/);

  await change(page, () => enter(field(page, "Sessions to simulate"), "8"));
  await addPreset(page, "notion");
  assert.deepEqual((await reproduce(page, folder)).result.priceOfChange[0].added, ["notion"]);
  assert.match(await answerOf(page), /notion/);

  await press(page, "Remove playwright");
  await press(page, "This is what I have today");
  await press(page, "Add a team, for a monthly bill");
  const { scenario, result } = await reproduce(page, folder);
  assert.deepEqual(scenario.servers, { github: { preset: "github" }, notion: { preset: "notion" } });
  assert.ok(result.options[0].monthlyUsd > 0);
});

test("the answer is what the last change costs, also where it grew from a kept option", async (t) => {
  const { page, folder } = await open(t, browser, example("platform-team.json"));
  for (const [name, start] of [["grafana", "today"], ["linear", "with grafana"]]) {
    assert.equal(await field(page, "Show").inputValue(), "modes");
    await addPreset(page, name);
    const { result } = await reproduce(page, folder);
    const [price] = result.priceOfChange;
    assert.deepEqual([namesIn(result), price.added], [[start, "what if"], [name]]);
    const answer = await answerOf(page);
    assert.ok(answer.includes(name) && showsDollars(answer, Math.abs(price.costChange.carryingUsd)), answer);
    await keep(page, `with ${name}`);
    await choose(page, "Show", "modes");
  }
});

test("a known bill stays with its setup, whichever options are chosen or removed", async (t) => {
  const { page, folder } = await open(t, browser, example("design-review.json"));
  /** The team `backend` pays $5,000 today. @param {any} result */
  const backendsFirstBill = (result) => Math.round(result.teams[0].options[0].monthlyUsd);
  assert.equal(backendsFirstBill(await downloadJson(page, "Download figures", folder)), 5000);

  await choose(page, "Start changes from", "add both");
  await choose(page, "Show", "modes");
  const withBoth = backendsFirstBill((await reproduce(page, folder)).result);
  assert.ok(withBoth > 5000);

  await press(page, "Remove add both, force search");
  await press(page, "Remove today");
  await choose(page, "Show", "options");
  const { result, scenario } = await reproduce(page, folder);
  assert.deepEqual(namesIn(result), ["add both", "add both, fix gateway"]);
  assert.equal(backendsFirstBill(result), withBoth);
  assert.deepEqual(Object.entries(scenario.options)[0], ["today", {}]);
  assert.match(await page.locator("#unseen-billed").innerText(), /“today”/);
});

test("a team's size moves the bill, and one team's setup can change alone", async (t) => {
  const { page, folder } = await open(t, browser, TEAMS);
  await change(page, () => enter(field(page.getByRole("group", { name: "data" }), "People"), "15"));
  await setInServer(page, "playwright", "When its tools load", "true");
  await choose(page, "Make changes for", "data");
  await press(page, "Remove slack");

  const { scenario, result } = await reproduce(page, folder);
  assert.equal(Math.round(result.teams[1].options[0].monthlyUsd), 3000);
  assert.deepEqual(scenario.options["what if"].teams, {
    web: { servers: { playwright: { alwaysLoad: true } } },
    data: { servers: { slack: null } },
  });
  assert.deepEqual(await downloadJson(page, "Download figures", folder), result);
});

test("a workload or a mode that is changed and changed back gives the same report", async (t) => {
  const { page } = await open(t, browser, { ...SMALL, env: { ENABLE_TOOL_SEARCH: "auto:17" } });
  const first = await reportText(page);
  await choose(page, "Kind of sessions", "coding");
  await choose(page, "Kind of sessions", "mixed");
  assert.equal(await reportText(page), first);

  await choose(page, "Tool search", "true");
  await choose(page, "Tool search", "auto");
  assert.equal(await page.getByLabel("On once tools fill").inputValue(), "17");
  assert.equal(await reportText(page), first);
});

test("each chart and the report can be downloaded, and a PNG that lacks characters says so", async (t) => {
  // No font has a character from this private plane.
  const { page, folder } = await open(t, browser, { ...SMALL, options: { ...SMALL.options, "odd \u{10FFF0}": { model: "haiku" } } });
  const chart = await page.locator("figcaption button").first().getAttribute("aria-label");
  assert.match(readFileSync(await download(page, chart?.replace("PNG", "SVG") ?? "", folder), "utf8"), /^<svg/);
  assert.equal(await page.locator("#alert").isVisible(), false);
  assert.equal(readFileSync(await download(page, chart ?? "", folder)).subarray(1, 4).toString(), "PNG");
  assert.match(await page.locator("#alert").innerText(), /no font for \u{10FFF0}/u);

  const answer = await answerOf(page);
  await page.goto(pathToFileURL(await download(page, "Download report", folder)).href);
  assert.equal(await page.locator(".lead").first().innerText(), answer);
  assert.equal(await page.locator("script[src], a, [data-download]").count(), 0);
});
