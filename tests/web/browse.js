// Scenarios for the web page. The end-to-end tests start this inside a project whose page is being served:
//
//     node browse.js SCENARIO URL SHIPWHEEL CHROMIUM

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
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

/** @typedef {import("playwright-core").Locator} Locator */

/**
 * A person who works only with the pointer in a wide window, or only with the keyboard in a narrow one.
 * @param {"pointer" | "keyboard"} way
 */
async function person(way) {
  const page = await open({ viewport: way === "pointer" ? { width: 1280, height: 800 } : { width: 360, height: 700 } });
  /** @param {Locator} control */
  async function reach(control) {
    await control.waitFor();
    if (way === "pointer") return;
    for (let tabs = 0; !(await control.evaluate((element) => element === document.activeElement)); tabs++) {
      assert.ok(tabs < 150, `${control} cannot be reached with the Tab key`);
      await page.keyboard.press("Tab");
    }
  }
  /** @param {Locator} control */
  async function use(control) {
    await reach(control);
    await (way === "pointer" ? control.click() : page.keyboard.press("Enter"));
  }
  let pictures = 0;
  /** @param {string} text */
  async function sees(text) {
    await page.getByText(text).first().waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), page.viewportSize()?.width, text);
    const folder = process.env.SHIPWHEEL_TEST_PICTURES;
    if (folder) await page.screenshot({ path: `${folder}/${way}-${++pictures}.png`, fullPage: true });
  }
  return {
    page,
    sees,
    /** @param {string} name */
    press: (name) => use(page.getByRole("button", { name, exact: true }).first()),
    /** @param {string} name */
    unfold: (name) => use(page.locator("summary", { hasText: name }).first()),
    /** @param {string} name */
    async follow(name) {
      await Promise.all([page.waitForEvent("load"), use(page.getByRole("link", { name }).first())]);
    },
    /** @param {string} label @param {string} text */
    async type(label, text) {
      const field = page.getByLabel(label, { exact: true }).first();
      await (way === "pointer" ? field.click() : reach(field));
      await page.keyboard.type(text);
    },
    /** @param {string} label */
    async tick(label) {
      await reach(page.getByLabel(label));
      await (way === "pointer" ? page.getByLabel(label).click() : page.keyboard.press("Space"));
    },
    /** @param {string} name What the question has to name. */
    async confirm(name) {
      await sees(name);
      await page.getByRole("dialog").getByText(name).waitFor();
      await use(page.getByRole("dialog").getByRole("button").last());
    },
  };
}

/**
 * Every action, while a run is going. Item 1 is held, item 2 fails on a finding, and dev asks about item 3
 * and then does not finish it.
 * @param {"pointer" | "keyboard"} way
 */
async function act(way) {
  const { page, sees, press, unfold, follow, type, tick, confirm } = await person(way);
  await unfold("Start a run");
  await tick("Keep running");
  await press("Start");
  await confirm("Start a run?");
  await sees("Running in the background");
  await page.getByText("still blocked").first().waitFor();
  await sees("Held for you");
  await type("Your answer", "Spaces,\nfour.");
  await press("Answer");
  await sees("Your answer to 3 is recorded.");

  await follow("Read the diff");
  await press("Comment on line 1");
  await type("Your comment", "Say *why*.");
  await sees("Be brief. 1");
  await press("Send to dev");
  await page.getByText("Be brief. 2").waitFor();
  await unfold("Ask for a change");
  await type("What dev should change", "Shorter still.");
  await press("Send to dev");
  await page.getByText("Be brief. 3").waitFor();
  await press("Yes, land it");
  await confirm("1 “Issue 1”");
  await page.getByRole("button", { name: "Revert" }).waitFor();
  await follow("Rounds");
  await sees("commented on CLAUDE.md:1");

  await follow("Overview");
  await sees("Shipped in this run");
  await unfold("Retry");
  await type("What dev should do differently, if anything", "--Try\nharder.");
  await press("Retry 2");
  await sees("2: reopened");
  await follow("Issue 2");
  await page.getByText("Round 3").first().waitFor();
  await page.locator("#heading").getByText("failed").waitFor();
  await unfold("Waive");
  await type("Your reason", "It is meant.");
  await press("Waive F1");
  await confirm("Let 2 “Issue 2” past F1?");
  await press("Revert");
  await confirm("Revert 2 “Issue 2”?");
  await sees("reverted by");

  await follow("Overview");
  await follow("Issue 3");
  await unfold("Steer");
  await type("What dev should know, or do differently", "Use tabs.");
  await press("Steer 3");
  await sees("3: steered");
  await press("Skip");
  await confirm("Skip 3 “Issue 3”?");
  await sees("you skipped it");

  await follow("Overview");
  await unfold("Add an issue");
  await type("Title", "-v prints the version");
  await type("After these issues", "3");
  await press("Add");
  await sees("Added issue 4");

  await follow("Decide on A1");
  await press("Forget");
  await confirm("Forget the lesson bounds?");
  await sees("Forgotten");
  await press("Restore");
  await page.getByText("Ranges include their end.").waitFor();
  await press("Reject");
  await confirm("Reject A1?");
  await sees("A1, to review: rejected");
  await press("Accept");
  await confirm("Add A1 to the prompt of review?");
  await sees("A1, to review: accepted");
  await press("Undo");
  await confirm("Take A1 out of the prompt of review?");
  await sees("A1, to review: undone");
  await unfold("Add a lesson");
  await type("What to do or avoid", "Dates are in UTC.");
  await press("Add");
  await sees("2 of");

  await follow("Overview");
  await press("Stop the run");
  await confirm("Stop the run?");
  await sees("Stopped.");
  await follow("Timeline");
  await sees("rebase");
  await follow("Trends");
  await sees("Passed review, caught by");
}

/** @type {Record<string, () => Promise<void>>} */
const scenarios = {
  pointer: () => act("pointer"),
  keyboard: () => act("keyboard"),

  // Items 2 and 3 are held, and item 1 will be.
  async steady() {
    const page = await open({});
    /** @param {string} title */
    const card = (title) => page.locator(".ask", { hasText: title });
    const yes = card("Issue 2").getByRole("button", { name: "Yes, land it" });
    await yes.hover();
    const place = await yes.boundingBox();
    run("retry", "1");
    spawnSync(shipwheel, ["loop"]);
    await card("Issue 1").getByText("Held for you").waitFor();
    assert.deepEqual(await yes.boundingBox(), place);

    run("skip", "1");
    await card("Issue 1").waitFor({ state: "detached" });
    assert.deepEqual(await yes.boundingBox(), place);

    run("answer", "2", "no");
    await page.locator(".ask.closed").waitFor();
    assert.deepEqual([await yes.boundingBox(), await yes.isDisabled()], [place, true]);

    await page.mouse.move(0, 0);
    await page.locator(".ask.closed").waitFor({ state: "detached" });
    await card("Issue 3").getByRole("button", { name: "No, decline" }).dblclick();
    await page.getByRole("dialog").getByText("3 “Issue 3”").waitFor();
    await page.keyboard.press("Escape");
    await page.getByRole("dialog").waitFor({ state: "detached" });

    await page.locator("#items").getByRole("link", { name: "Issue 3" }).focus();
    run("skip", "3");
    await page.getByRole("link", { name: "2 skipped" }).waitFor();
    assert.match(await page.locator(":focus").innerText(), /Issue 3/);
  },

  async decline() {
    const { page, press, confirm, sees } = await person("keyboard");
    const picture = page.locator(".ask").getByRole("img");
    assert.equal(await picture.evaluate((/** @type {HTMLImageElement} */ img) => img.decode().then(() => img.naturalWidth)), 1);
    await press("No, decline");
    await confirm("1 “Issue 1”");
    await sees("you declined");
  },

  async drafts() {
    const page = await open({});
    const answer = page.getByLabel("Your answer");
    await answer.fill("Two\nlines");
    await page.reload();
    await page.getByRole("link", { name: "1 pending" }).click();
    await page.getByRole("link", { name: "1 pending" }).click();
    await page.getByRole("button", { name: "Yes, land it" }).click();
    await page.getByRole("dialog").getByRole("button", { name: "Yes, land it" }).click();
    await page.getByText("Your answer to 1 is recorded.").waitFor();
    assert.equal(await answer.inputValue(), "Two\nlines");
    await page.getByRole("button", { name: "Answer" }).dblclick();
    await page.getByText("Your answer to export is recorded.").waitFor();
    await page.locator("#items").getByRole("link", { name: "export" }).click();
    // Line breaks show only once the style sheet is there.
    await page.locator(".typed").waitFor();
    await page.waitForLoadState();
    assert.equal(await page.locator(".typed").innerText(), "Two\nlines");
  },

  async approve() {
    const page = await open({ javaScriptEnabled: false });
    await page.getByRole("link", { name: "Read the diff" }).click();
    await page.getByText("Be brief.").waitFor();
    await page.getByRole("button", { name: "Yes, land it" }).click();
    await page.getByText("Your answer to 1 is recorded. The next run acts on it.").waitFor();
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
    await page.getByText("Your answer to export is recorded.").waitFor();
    await page.getByText("Your answer to export is recorded.").waitFor({ state: "detached" });

    await item.locator("#remarks").getByText("you declined").waitFor();
    const opened = await item.locator("details[open]").evaluateAll((all) => all.map((each) => each.id));
    assert.deepEqual(opened, ["document-review"]);
  },

  async overtaken() {
    const page = await open({});
    await page.getByLabel("Your answer").fill("Half of a thought");
    run("answer", "export", "JSON");
    await page.getByRole("button", { name: "Answer", disabled: true }).waitFor();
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
      const isCut = (/** @type {Element[]} */ all) => all.some((link) => link.getBoundingClientRect().right > innerWidth);
      assert.equal(await page.locator(":is(#top, #tabs) a").evaluateAll(isCut), false, address);
      for (const link of await page.locator("a").evaluateAll((all) => all.map((a) => a.getAttribute("href") ?? ""))) {
        assert.match(link, /^[/#]/);
        if (link.startsWith("/")) addresses.add(origin + link.split("#")[0]);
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
