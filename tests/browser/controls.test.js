// The controls, as a reviewer who has read nothing would use them.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { launchChromium } from "./harness.js";
import {
  SMALL, TEAMS, addPreset, button, change, choose, download, downloadJson, enter, example, field, keep, open, press, ready,
  reportText, reproduce, run, serverRow, setInServer, unfold, upload,
} from "./reviewer.js";

/** @typedef {import("playwright-core").Locator} Locator */

const browser = await launchChromium();
after(() => browser.close());

/** Whether all of it can be seen without scrolling. @param {Locator} target */
function isInView(target) {
  return target.evaluate(
    (element) => new Promise((resolve) => new IntersectionObserver(([seen]) => resolve(seen.intersectionRatio > 0.99)).observe(element)),
  );
}

/** @type {(name: string, tools: object[]) => { name: string, mimeType: string, buffer: Buffer }} */
const catalog = (name, tools) => ({ name, mimeType: "application/json", buffer: Buffer.from(JSON.stringify({ tools })) });
const TOOL = { name: "look", description: "Looks.", inputSchema: { type: "object" } };

test("the first screen has the purpose, the answer, the chart and a search for servers with their tokens", async (t) => {
  const { page } = await open(t, browser, example("platform-team.json"));
  for (const part of [".purpose", ".lead", ".figures", ".decision svg", "#adding h2", "#presets", "#servers > li"]) {
    assert.ok(await isInView(page.locator(part).first()), part);
  }
  await field(page, "Search for a server").fill("jira");
  const size = page.locator("#presets li:first-child", { hasText: "atlassian" }).locator("small");
  const onOpus = await size.innerText();
  assert.match(onOpus, /^\d+ tools, [\d.]+K tokens$/);
  await change(page, () => size.click());
  assert.equal(await serverRow(page, "atlassian").locator("small").innerText(), onOpus);

  await choose(page, "Model", "claude-sonnet-4-6");
  await size.filter({ hasNotText: onOpus }).waitFor();
  assert.equal(await serverRow(page, "atlassian").locator("small").innerText(), await size.innerText());
  await field(page, "Search for a server").fill("zzzz");
  await page.locator("#presets", { hasText: "No known server" }).waitFor();
});

test("auto shows the N at which it flips, and models show windows and prices, the newest first", async (t) => {
  const { page, folder } = await open(t, browser, SMALL);
  await choose(page, "Tool search", "auto");
  const flip = Number((await page.locator("#flip").innerText()).match(/flips at (\d+)/)?.[1]);
  const { options } = JSON.parse(await run(`ctxbudget compare review.json --modes auto:${flip - 1},auto:${flip} --json`, folder));
  assert.deepEqual([options[0].decision, options[1].decision], ["deferred", "upfront"]);

  const { models } = JSON.parse(await run("ctxbudget models --json", folder));
  const newest = field(page, "Model").locator("optgroup option").first();
  assert.equal(await newest.getAttribute("value"), models.at(-1).id);
  assert.ok((await newest.textContent())?.endsWith(`1M window, $${models.at(-1).prices.input} / $${models.at(-1).prices.output}`));
});

test("all that a scenario can say about a server can be set", async (t) => {
  const { page, folder } = await open(t, browser, SMALL);
  await unfold(page.locator("#from-size"));
  await change(page, () => enter(field(page, "Name of the new server"), "planned"));
  /** @type {[server: string, label: string, value: string | boolean][]} */
  const settings = [
    ["github", "Keep only these tools", "*issue*, get_me"],
    ["github", "How Claude reaches it", "agent"],
    ["slack", "How Claude reaches it", "gateway"],
    ["slack", "What the gateway lists of each tool", "names"],
    ["slack", "Tools that a look-up returns", "2"],
    ["slack", "Tokens of the gateway's own tools", "700"],
    ["slack", "Its share of the usual MCP calls, as a weight", "3"],
    ["slack", "Seconds that it takes to connect", "1.5"],
    ["slack", "It is reached over the network", true],
    ["slack", "Claude Code has cached its list of tools", true],
    ["slack", "Where it is set up", "plugin"],
    ["planned", "How many tools it has", "7"],
    ["planned", "Tokens of each tool", "300"],
    ["planned", "How Claude reaches it", "cli"],
    ["planned", "Tokens of the skill that explains it", "900"],
    ["planned", "Size of its results, if MCP's is 1", "0.5"],
    ["planned", "Number of its calls, if MCP's is 1", "2"],
    ["planned", "Its instructions to the model", "Be brief.\nAsk first."],
    ["planned", "If its sizes are a guess, their source", "a sketch"],
    ["planned", "It fails to connect", true],
  ];
  for (const setting of settings) await setInServer(page, ...setting);

  const { scenario } = await reproduce(page, folder);
  const withoutNulls = JSON.parse(JSON.stringify(scenario.options["what if"], (_, value) => value ?? undefined));
  assert.deepEqual(withoutNulls, {
    agents: { "github-agent": { usage: 0 } },
    servers: {
      github: { only: ["*issue*", "get_me"], via: { agent: "github-agent" } },
      slack: {
        via: { gateway: { listing: "names", results: 2, metaToolTokens: 700 } },
        ...{ usage: 3, connectSeconds: 1.5, remote: true, discoveryCached: true, origin: "plugin" },
      },
      planned: {
        synthetic: { tools: 7, tokensPerTool: 300 },
        via: { cli: { skillTokens: 900, resultScale: 0.5, callScale: 2 } },
        ...{ usage: 0, instructions: "Be brief.\nAsk first.", estimated: "a sketch", fails: true },
      },
    },
  });
});

test("what is wrong with an uploaded catalog is said beside it", async (t) => {
  const { page } = await open(t, browser, SMALL);
  /** @type {[string, object[], RegExp][]} */
  const faults = [
    ["twice", [TOOL, TOOL], /mcp__twice__look/],
    ["schema", [{ ...TOOL, inputSchema: { type: "object", properties: { a: { type: "text" } } } }], /schema/i],
    ["empty", [], /no tools/],
  ];
  for (const [name, tools, words] of faults) {
    await change(page, () => upload(page, catalog(`${name}.json`, tools)));
    const warning = serverRow(page, name).locator(".warning", { hasText: words });
    assert.ok(await isInView(warning), name);
  }
  assert.equal(await serverRow(page, "slack").locator(".warning").count(), 0);
});

test("a catalog whose name is taken can be named, and the error is scrolled into view", async (t) => {
  const { page, folder } = await open(t, browser, SMALL, { viewport: { width: 1280, height: 400 } });
  await upload(page, catalog("github.json", [TOOL]));
  assert.ok(await isInView(page.locator(".error", { hasText: "another name" })));
  await change(page, () => enter(field(page, "Name, if not the file's"), "our-github"));
  const { options } = await downloadJson(page, "Download scenario", folder);
  assert.deepEqual(options["what if"].servers["our-github"].tools, [TOOL]);

  const sessions = field(page, "Sessions to simulate");
  await sessions.fill("0");
  await sessions.evaluate((input) => input.scrollIntoView({ block: "end" }));
  await page.keyboard.press("Enter");
  assert.ok(await isInView(page.locator("#field-sessions .error")));
});

test("a bad value gets a message beside its field, and the last good result stays", async (t) => {
  const { page, folder } = await open(t, browser, SMALL);
  await addPreset(page, "time");
  const good = await reportText(page);
  const sessions = field(page, "Sessions to simulate");
  /** @type {(id: string, words: string) => Promise<void>} */
  const message = (id, words) => page.locator(id).getByRole("alert").filter({ hasText: words }).waitFor();

  await enter(page.getByLabel("Keep your changes"), "today");
  await message("#field-keep", "already an option");
  await enter(sessions, "999999999999");
  await message("#field-sessions", "from 2 to 100,000");
  assert.equal(await sessions.getAttribute("aria-invalid"), "true");
  await field(page, "Start changes from").selectOption("search off");
  await message("#field-showOption", "keep or discard");
  assert.equal(await field(page, "Start changes from").inputValue(), "today");
  await upload(page, join(folder.path, "review.json"));
  await message("#upload", "review.json");
  await upload(page, { name: "big.json", mimeType: "text/plain", buffer: Buffer.alloc(9 << 20) });
  await message("#upload", "limit of 8 MiB");
  assert.equal(await page.locator("main").textContent(), good);

  await change(page, () => enter(sessions, "9"));
  assert.equal(await page.getByRole("alert").count(), 0);
  assert.notEqual(await reportText(page), good);
});

test("the report keeps its place while it changes", async (t) => {
  const { page } = await open(t, browser, SMALL);
  const heading = page.locator(".appendix h2").last();
  const top = async () => {
    await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
    return (await heading.boundingBox())?.y ?? NaN;
  };
  // A chart gets its true height only once it is in sight, which moves what is below it.
  for (let scrolls = 0; scrolls < 3; scrolls++) {
    await heading.evaluate((element) => element.scrollIntoView({ block: "center" }));
    await top();
  }
  const from = await top();
  await change(page, () => enter(field(page, "Sessions to simulate"), "9"));
  await ready(page);
  const to = await top();
  assert.ok(from < 720 && Math.abs(to - from) < 100, `the heading moved from ${from} to ${to}`);
});

test("it works by keyboard, and an update takes neither the focus nor what is being typed", async (t) => {
  const { page } = await open(t, browser, SMALL);
  const focused = () => page.evaluate(() => document.activeElement?.id);
  /** @param {string} id */
  const tabTo = async (id) => {
    for (let presses = 0; presses < 40; presses++) {
      await page.keyboard.press("Tab");
      if ((await focused()) === id) return;
    }
    assert.fail(`Tab never reaches ${id}`);
  };
  await tabTo("preset-search");
  await page.keyboard.type("time");
  await page.locator("#presets li:first-child .name", { hasText: /^time$/ }).waitFor();
  await page.keyboard.press("ArrowDown");
  await change(page, () => page.keyboard.press("Enter"));
  await ready(page);
  assert.equal(await focused(), "addPreset-time");
  assert.equal(await field(page, "Search for a server").inputValue(), "time");

  await tabTo("removeServer-slack");
  await change(page, () => page.keyboard.press("Enter"));
  assert.equal(await focused(), "setup");
  await tabTo("mode");
  await change(page, () => page.keyboard.press("ArrowDown"));
  assert.deepEqual([await focused(), await field(page, "Tool search").inputValue()], ["mode", "true"]);
});

test("on a phone the answer comes first, and every control is large enough for a finger", async (t) => {
  const { page } = await open(t, browser, TEAMS, { viewport: { width: 390, height: 844 }, hasTouch: true, isMobile: true });
  assert.ok(await isInView(page.locator(".lead").first()));
  await button(page, "Edit the setup").tap();
  await addPreset(page, "time");
  await ready(page);
  assert.ok(await isInView(page.locator("#headline", { hasText: "time" })));

  for (const details of await page.locator("#controls details").all()) await unfold(details);
  const targets = page.locator("button, select, textarea, summary, .check, input:not([type=checkbox])").filter({ visible: true });
  const small = await targets.evaluateAll((all) =>
    all.filter((target) => Math.min(target.getBoundingClientRect().height, target.getBoundingClientRect().width) < 43.9).map((target) => target.outerHTML),
  );
  assert.deepEqual(small, []);
  await press(page, "Remove time");
});

test("names stay text, and both pages fit a phone and a projector", async (t) => {
  const name = `<img src=x>"'&${"long".repeat(20)}`;
  const { page, folder } = await open(t, browser, { ...TEAMS, name, servers: { ...SMALL.servers, [name]: { preset: "time" } } });
  await setInServer(page, name, "How Claude reaches it", "agent");
  await keep(page, "<b>bold</b>");
  assert.match((await reportText(page)) ?? "", /<b>bold<\/b>/);
  assert.equal(await page.locator("img, b").count(), 0);

  const expectToFit = async () => {
    for (const width of [360, 1024, 1920]) {
      await page.setViewportSize({ width, height: 800 });
      const overflow = await page.locator("html, main, aside").evaluateAll((all) => all.map((box) => box.scrollWidth - box.clientWidth));
      assert.equal(Math.max(...overflow), 0, `at ${width} pixels`);
    }
  };
  await expectToFit();
  await page.goto(pathToFileURL(await download(page, "Download report", folder)).href);
  await expectToFit();
});
