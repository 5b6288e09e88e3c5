// Scenarios for the web page. The end-to-end tests start this inside a project whose page is being served:
//
//     node browse.js SCENARIO URL SHIPWHEEL CHROMIUM

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chromium } from "playwright-core";

const [scenario, url, shipwheel, executablePath] = process.argv.slice(2);
const { origin } = new URL(url);
const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });

/**
 * Errors in the console, which include breaches of the content security policy, and requests to anywhere else.
 * @type {string[]}
 */
const faults = [];

/**
 * The printed address works once, so a second page is another tab of the first.
 * @param {import("playwright-core").BrowserContextOptions} options
 */
async function open(options) {
  const context = browser.contexts()[0] ?? (await browser.newContext(options));
  const address = context.pages()[0]?.url() ?? url;
  const page = await context.newPage();
  page.setDefaultTimeout(60_000);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
  await page.route(
    (asked) => asked.origin !== origin || !asked.searchParams.has("token"),
    (route) => (faults.push(`a request for ${route.request().url()}`), route.abort()),
  );
  await page.goto(address);
  return page;
}

/** @param {string[]} args */
function run(...args) {
  execFileSync(shipwheel, args);
}

/** @type {Record<string, () => Promise<void>>} */
const scenarios = {
  async approve() {
    const page = await open({ javaScriptEnabled: false });
    await page.getByRole("link", { name: "Read the diff" }).click();
    await page.getByText("Be brief.").waitFor();
    await page.getByRole("button", { name: "Yes, land it" }).click();
    await page.getByText("Your answer is recorded. The next run acts on it.").waitFor();
  },

  async follow() {
    const page = await open({});
    const item = await open({});
    await item.getByRole("link", { name: "Read the diff" }).click();
    await item.getByRole("link", { name: "Documents" }).click();
    await item.locator("#document-implementation > summary").click();
    await item.locator("#document-review > summary").click();

    await page.getByLabel("Your answer").pressSequentially("CSV,");
    await page.evaluate(() => scrollTo(0, 40));
    const place = await page.getByLabel("Your answer").boundingBox();
    run("skip", "2");
    await page.getByRole("link", { name: "1 skipped" }).waitFor();
    assert.deepEqual(await page.getByLabel("Your answer").boundingBox(), place);

    run("answer", "1", "no");
    await page.getByRole("link", { name: "1 failed" }).waitFor();
    await page.keyboard.type(" with a header");
    await page.getByRole("button", { name: "Answer" }).click();
    await page.getByText("Your answer is recorded.").waitFor();
    await page.getByText("Your answer is recorded.").waitFor({ state: "detached" });

    await item.locator("#remarks").getByText("you declined").waitFor();
    const opened = await item.locator("details[open]").evaluateAll((all) => all.map((each) => each.id));
    assert.deepEqual(opened, ["document-review"]);
  },

  async overtaken() {
    const page = await open({});
    await page.getByLabel("Your answer").fill("Half of a thought");
    run("answer", "export", "JSON");
    await page.getByRole("button", { name: "Answer" }).waitFor({ state: "hidden" });
    assert.equal(await page.getByLabel("Your answer").inputValue(), "Half of a thought");
  },

  async crawl() {
    // With the policy off, only escaping stands between the text and the browser.
    const page = await open({ bypassCSP: true, colorScheme: "dark", viewport: { width: 360, height: 700 } });
    const addresses = new Set([page.url()]);
    for (const address of addresses) {
      await page.goto(address);
      assert.match(await page.title(), /Shipwheel$/);
      assert.equal(await page.locator("main :is(script, img, [onclick], [onerror])").count(), 0, address);
      assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 360, address);
      for (const link of await page.locator("a").evaluateAll((all) => all.map((a) => a.getAttribute("href") ?? ""))) {
        assert.match(link, /^[/#]/);
        if (link.startsWith("/")) addresses.add(origin + link);
      }
    }
    assert.ok(addresses.size > 15);
  },
};

try {
  await scenarios[scenario]();
  assert.deepEqual(faults, []);
} finally {
  await browser.close();
}
