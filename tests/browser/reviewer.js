// What a reviewer does on the page, and the check that its figures are those of its command.

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { promisify } from "node:util";

import { PATIENCE_MS, findBinary, repository, saveDownload, scratchFolder, serve } from "./harness.js";

/** @typedef {import("playwright-core").Page} Page */
/** @typedef {import("playwright-core").Locator} Locator */
/** @typedef {import("./harness.js").Folder} Folder */

export const binary = findBinary("debug");

export const SMALL = {
  model: "claude-sonnet-4-6",
  servers: { github: { preset: "github" }, slack: { preset: "slack" } },
  workload: { sessions: 8 },
  options: { today: {}, "search off": { env: { ENABLE_TOOL_SEARCH: "false" } } },
};

export const TEAMS = {
  ...SMALL,
  teams: {
    web: { people: 10, sessionsPerPersonMonth: 40, servers: { playwright: { preset: "playwright" } } },
    data: { people: 5, sessionsPerPersonMonth: 20, actualMonthlyUsd: 1000, client: { provider: "bedrock" } },
  },
};

/** One of the example scenarios, with few sessions. @param {string} name */
export function example(name) {
  const scenario = JSON.parse(readFileSync(join(repository, "scenarios", name), "utf8").replace(/^\s*\/\/.*$/gm, ""));
  return { ...scenario, workload: { ...scenario.workload, sessions: 8 } };
}

/**
 * Starts the command and opens its page. The test fails if a script throws, breaks the security policy or asks another site.
 * @param {import("node:test").TestContext} t
 * @param {import("playwright-core").Browser} browser
 * @param {object} [scenario]
 * @param {import("playwright-core").BrowserContextOptions} [device]
 */
export async function open(t, browser, scenario, device = { viewport: { width: 1280, height: 720 } }) {
  const folder = scratchFolder();
  if (scenario) writeFileSync(join(folder.path, "review.json"), JSON.stringify(scenario));
  const context = await browser.newContext(device);
  context.setDefaultTimeout(PATIENCE_MS);
  /** @type {Awaited<ReturnType<typeof serve>>[]} */
  const servers = [];
  /** @type {string[]} */
  const faults = [];
  t.after(async () => {
    await context.close();
    await Promise.all(servers.map((server) => server.stop()));
    folder.remove();
    assert.deepEqual(faults, []);
  });

  const start = async () => {
    const server = await serve(binary, folder, scenario ? ["review.json"] : []);
    servers.push(server);
    return server;
  };
  /** @param {string} url */
  const openTab = async (url) => {
    const tab = await context.newPage();
    tab.on("pageerror", (error) => faults.push(error.message));
    tab.on("console", (message) => /Content.Security.Policy/.test(message.text()) && faults.push(message.text()));
    tab.on("request", (sent) => sent.url().startsWith(url) || /^(file|blob|data):/.test(sent.url()) || faults.push(sent.url()));
    await tab.goto(url);
    await ready(tab);
    return tab;
  };
  const server = await start();
  return { page: await openTab(server.url), folder, server, start, openTab };
}

/** @type {(page: Page, state: string) => Promise<void>} */
export const inState = (page, state) => page.locator(`body[data-state=${state}]`).waitFor();

/** @param {Page} page */
export const ready = (page) => inState(page, "ready");

/** @param {Page} page */
export const revisionOf = (page) => page.locator("body").getAttribute("data-revision");

/**
 * Does something that the command accepts, and waits until the controls show it.
 * @param {Page} page
 * @param {() => Promise<unknown>} action
 */
export async function change(page, action) {
  const before = await revisionOf(page);
  await action();
  await page.locator(`body:not([data-revision="${before}"])`).waitFor();
}

/** @type {(within: Page | Locator, label: string) => Locator} */
export const field = (within, label) => within.getByLabel(label, { exact: true });

/** @type {(within: Page | Locator, name: string) => Locator} */
export const button = (within, name) => within.getByRole("button", { name, exact: true });

/** @type {(page: Page, label: string, value: string) => Promise<void>} */
export const choose = (page, label, value) => change(page, () => field(page, label).selectOption(value));

/** @type {(page: Page, name: string) => Promise<void>} */
export const press = (page, name) => change(page, () => button(page, name).click());

/** @type {(input: Locator, text: string) => Promise<void>} */
export const enter = (input, text) => input.fill(text).then(() => input.press("Enter"));

/** @type {(page: Page, name: string) => Promise<void>} */
export const addPreset = (page, name) => change(page, () => enter(field(page, "Search for a server"), name));

/** @type {(page: Page, name: string) => Promise<void>} */
export const keep = (page, name) => change(page, () => enter(page.getByLabel("Keep your changes"), name));

/** @type {(page: Page, name: string) => Locator} */
export const serverRow = (page, name) => page.locator("#servers > li", { has: button(page, `Remove ${name}`) });

/** @param {Locator} details */
export async function unfold(details) {
  if ((await details.getAttribute("open")) === null) await details.locator("summary").click();
}

/**
 * Gives a field in a server's settings a value, whatever its kind.
 * @param {Page} page
 * @param {string} server
 * @param {string} label
 * @param {string | boolean} value
 */
export async function setInServer(page, server, label, value) {
  await unfold(serverRow(page, server).locator("details"));
  const control = field(serverRow(page, server), label);
  const isList = await control.evaluate((element) => element instanceof HTMLSelectElement);
  await change(page, () => {
    if (typeof value === "boolean") return control.setChecked(value);
    return isList ? control.selectOption(value) : control.fill(value).then(() => control.blur());
  });
}

/**
 * @param {Page} page
 * @param {Parameters<Locator["setInputFiles"]>[0]} file
 */
export async function upload(page, file, name = "") {
  await unfold(page.locator("#from-file"));
  await field(page, "Catalog file").setInputFiles(file);
  await field(page, "Name, if not the file's").fill(name);
  await button(page, "Add the file").click();
}

/** @param {Page} page */
export async function reportText(page) {
  await ready(page);
  return page.locator("main").textContent();
}

/** @param {Page} page */
export async function answerOf(page) {
  await ready(page);
  return page.locator("main .lead").first().innerText();
}

/**
 * @param {Page} page
 * @param {string} name the button's
 * @param {Folder} folder
 */
export function download(page, name, folder) {
  return saveDownload(page, () => button(page, name).click(), folder.path);
}

/** @type {(page: Page, name: string, folder: Folder) => Promise<any>} */
export const downloadJson = async (page, name, folder) => JSON.parse(readFileSync(await download(page, name, folder), "utf8"));

/**
 * Runs a line that starts with `ctxbudget` in a shell, and returns its output.
 * @param {string} line
 * @param {Folder} folder
 */
export async function run(line, folder) {
  const env = { PATH: dirname(binary) + delimiter + process.env.PATH, HOME: folder.home };
  return (await promisify(execFile)("sh", ["-c", line], { cwd: folder.path, env, maxBuffer: Infinity })).stdout;
}

/**
 * Whether the text has this amount of dollars, rounded to as many digits as it shows.
 * @param {string} text
 * @param {number} usd
 */
export function showsDollars(text, usd) {
  return [...text.matchAll(/\$(\d[\d,]*)(?:\.(\d+))?/g)].some(([, whole, decimals]) => {
    const digits = whole.replaceAll(",", "");
    const zeros = Math.min(digits.length - digits.replace(/0+$/, "").length, Math.max(digits.length - 2, 0));
    const unit = decimals ? 10 ** -decimals.length : 10 ** zeros;
    return Math.abs(Number(`${digits}.${decimals ?? 0}`) - usd) <= unit * 0.5001;
  });
}

/**
 * Downloads the scenario and runs the page's command on it. Every number of its JSON must be the page's own, and each
 * option's cost must be there to read.
 * @param {Page} page
 * @param {Folder} folder
 */
export async function reproduce(page, folder) {
  const scenario = await downloadJson(page, "Download scenario", folder);
  const command = (await page.locator("#command pre").innerText()).trim();
  const [output] = await Promise.all([run(`${command} --json`, folder), ready(page)]);
  const result = JSON.parse(output);
  assert.deepEqual(await page.evaluate(async () => (await fetch(`${document.body.dataset.revision}/figures.json`)).json()), result);

  const text = (await page.locator("main :is(p, li, td, dd, text)").allTextContents()).join(" ");
  for (const option of result.options) {
    const usd = result.teams ? option.monthlyUsd : option.metrics?.costUsd.mean;
    if (usd && option.status !== "fails") assert.ok(showsDollars(text, usd), `${command}: ${option.name} costs $${usd}`);
  }
  return { scenario, result, command };
}

/** @param {{ options: { name: string }[] }} result */
export const namesIn = (result) => result.options.map((option) => option.name);
