// The report that `--out` writes, as a reader sees it.

import assert from "node:assert/strict";
import { join } from "node:path";
import { after, test } from "node:test";
import { pathToFileURL } from "node:url";

import { launchChromium, scratchFolder } from "./harness.js";
import { button, run } from "./reviewer.js";

const browser = await launchChromium();
after(() => browser.close());

const REVIEW = "compare design-review.json";
const REPORTS = [REVIEW, "compare alternatives.json", "compare gateway.json", "sweep platform-team.json --over tools=5,40"];

/**
 * @param {import("node:test").TestContext} t
 * @param {string} words the command's
 * @param {import("playwright-core").BrowserContextOptions} [device]
 */
async function openReport(t, words, device) {
  const folder = scratchFolder();
  const context = await browser.newContext({ viewport: { width: 1280, height: 720 }, ...device });
  t.after(() => context.close().then(folder.remove));
  await run(`ctxbudget ${words} --sessions 10 --out out`, folder);
  const page = await context.newPage();
  await page.goto(pathToFileURL(join(folder.path, "out/report.html")).href);
  return page;
}

test("the first screen has the answer, the figures and the chart, and the decision prints on one page", async (t) => {
  for (const words of REPORTS) {
    const page = await openReport(t, words);
    const chart = await page.locator(".decision figure").boundingBox();
    assert.ok(chart && chart.y + chart.height <= 720, words);
    const order = await page.locator(".decision > *").evaluateAll((all) => all.map((part) => part.className || part.localName));
    assert.deepEqual(order.slice(0, 5), ["h1", "purpose", "lead", "figures", "figure"]);

    await page.locator(".appendix").evaluate((appendix) => appendix.remove());
    const pages = (await page.pdf({ format: "Letter" })).toString("latin1").match(/\/Type \/Page\b/g);
    assert.equal(pages?.length, 1, words);
  }
});

test("Copy takes the lines, and a term explains itself", async (t) => {
  const page = await openReport(t, "compare gateway.json", { permissions: ["clipboard-read", "clipboard-write"] });
  await button(page, "Copy").first().click();
  await button(page, "Copied").waitFor();
  assert.deepEqual(JSON.parse(await page.evaluate(() => navigator.clipboard.readText())), { env: { ENABLE_TOOL_SEARCH: "true" } });

  const term = page.locator(".lead .term", { hasText: "tool search" }).first();
  const meaning = () => term.evaluate((element) => getComputedStyle(element, "::after").content);
  assert.equal(await meaning(), "none");
  await term.hover();
  assert.match(await meaning(), /only when it needs the tool/);
});

test("on a dark phone the charts are dark too, and cut no figure", async (t) => {
  const page = await openReport(t, REVIEW, { viewport: { width: 360, height: 740 }, colorScheme: "dark" });
  const chart = page.locator(".decision .narrow svg");
  const paper = await page.locator("body").evaluate((body) => getComputedStyle(body).backgroundColor);
  assert.notEqual(paper, "rgb(255, 255, 255)");
  assert.equal(await chart.locator("rect").first().evaluate((ground) => getComputedStyle(ground).fill), paper);
  const words = (await chart.locator("text").allTextContents()).map((text) => text.trim()).join(" ");
  assert.match(words, /\$17,000 .*fails for the team “data” \$1\d,000 \(-[\d.]+%\), best/);
  assert.doesNotMatch(words, /…/);
});
