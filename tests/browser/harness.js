// Starts the real binary and a real browser, for the page's tests and its benchmark.

import { spawn } from "node:child_process";
import { once } from "node:events";
import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

import { chromium, firefox } from "playwright-core";

export const repository = fileURLToPath(new URL("../..", import.meta.url));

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
export function launchFirefox() {
  return firefox.launch({ channel: "moz-firefox", executablePath: findProgram(["firefox-esr", "firefox"], "FIREFOX") });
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
