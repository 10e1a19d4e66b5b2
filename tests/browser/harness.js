// Starts the real binary and a real browser, for the page's tests and its benchmark.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { fileURLToPath } from "node:url";

import { chromium, firefox } from "playwright-core";

export const repository = fileURLToPath(new URL("../..", import.meta.url));

/** How long a wait may take before it counts as a hang. */
export const PATIENCE_MS = 120_000;

/** Where each Firefox saves files, since Playwright reports none that its pages' scripts make. @type {Map<unknown, string>} */
const downloadFolders = new Map();

/** @param {"debug" | "release"} profile */
export function findBinary(profile) {
  const path = resolve(process.env.CTXBUDGET ?? join(repository, "target", profile, "ctxbudget"));
  if (!existsSync(path)) throw new Error(`There is no ${path}. Build it, or name another in CTXBUDGET.`);
  return path;
}

/**
 * @param {string[]} names
 * @param {string} variable which may name the program in their place
 */
function findProgram(names, variable) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const path = process.env[variable] ?? names.flatMap((name) => folders.map((folder) => join(folder, name))).find(existsSync);
  if (!path) throw new Error(`There is no ${names[0]} on the PATH. Install it, or name it in ${variable}.`);
  return path;
}

export function launchChromium() {
  const executablePath = findProgram(["chromium", "chromium-browser", "google-chrome"], "CHROMIUM");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * This channel drives an ordinary Firefox over WebDriver BiDi, where the default needs Playwright's own build.
 * Playwright 1.66 sends a command that Firefox 153 lacks, which is why package.json has an earlier one.
 */
export async function launchFirefox() {
  const executablePath = findProgram(["firefox-esr", "firefox"], "FIREFOX");
  const home = mkdtempSync(join(tmpdir(), "ctxbudget-firefox-"));
  const downloadsPath = mkdtempSync(join(home, "downloads-"));
  const browser = await firefox.launch({ channel: "moz-firefox", executablePath, downloadsPath, env: { ...process.env, HOME: home } });
  downloadFolders.set(browser, downloadsPath);
  return { browser, close: () => browser.close().then(() => rmSync(home, { recursive: true })) };
}

/**
 * Moves the file that `action` downloads into `folder`, and returns its path.
 * @param {import("playwright-core").Page} page
 * @param {() => Promise<void>} action
 * @param {string} folder
 */
export async function saveDownload(page, action, folder) {
  const downloads = downloadFolders.get(page.context().browser());
  if (!downloads) {
    const [file] = await Promise.all([page.waitForEvent("download"), action()]);
    await file.saveAs(join(folder, file.suggestedFilename()));
    return join(folder, file.suggestedFilename());
  }
  await action();
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await setTimeout(50)) {
    // Firefox holds the name with an empty file while it writes a `.part`.
    const [name, ...others] = readdirSync(downloads);
    const size = name && statSync(join(downloads, name), { throwIfNoEntry: false })?.size;
    if (!size || others.length > 0 || name.endsWith(".part")) continue;
    renameSync(join(downloads, name), join(folder, name));
    return join(folder, name);
  }
  throw new Error("Firefox saved no file.");
}

/** A scratch home folder. `path` is a folder in it, with a copy of the example scenarios. */
export function scratchFolder() {
  const home = mkdtempSync(join(tmpdir(), "ctxbudget-"));
  const path = join(home, "project");
  cpSync(join(repository, "scenarios"), path, { recursive: true });
  return { path, home, remove: () => rmSync(home, { recursive: true }) };
}

/** @typedef {ReturnType<typeof scratchFolder>} Folder */

/**
 * @param {string} binary
 * @param {Folder} folder
 * @param {string[]} words the arguments after `serve`
 */
export async function serve(binary, folder, words) {
  const server = spawn(binary, ["serve", "--no-open", ...words], { cwd: folder.path, env: { HOME: folder.home, USERPROFILE: folder.home } });
  const ended = once(server, "close");
  let said = "";
  server.stderr.on("data", (text) => (said += text));
  const stop = async () => {
    server.kill();
    await ended;
  };
  for await (const url of createInterface(server.stdout)) return { url, stop };
  await ended;
  throw new Error(`ctxbudget serve ended: ${said}`);
}
