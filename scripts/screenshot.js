// Writes the README's picture: the first screen of the live page.

import { join } from "node:path";

import { findBinary, launchChromium, repository, scratchFolder, serve } from "../tests/browser/harness.js";

const folder = scratchFolder();
const server = await serve(findBinary("release"), folder, ["design-review.json"]);
const browser = await launchChromium();
try {
  const page = await browser.newPage({ viewport: { width: 1280, height: 720 } });
  await page.goto(server.url);
  await page.locator("body[data-state=ready]").waitFor();
  await page.screenshot({ path: join(repository, "docs/page.png") });
} finally {
  await browser.close();
  await server.stop();
  folder.remove();
}
