// Works the service's page in eight tabs of Chromium, among other runs and across restarts: page.mjs BRIDGE CHROMIUM PORT
// It runs in a folder with the projects that `live_service.rs` writes. With SCREENSHOTS set, it leaves pictures there.
import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { chromium } from "playwright-core";

/** @typedef {import("playwright-core").Page} Page */

const [bridge, executablePath, port] = process.argv.slice(2);
const address = `http://127.0.0.1:${port}/`;
let token = "first-token";

async function serve() {
  const env = { ...process.env, BRIDGE_SECRET_TOKEN: token, BRIDGE_CONFIG: "service.toml" };
  const child = spawn(bridge, ["serve", "--listen", `127.0.0.1:${port}`], { env, stdio: ["ignore", "pipe", "inherit"] });
  await Promise.race([once(child.stdout, "data"), once(child, "exit").then(() => assert.fail("the service ended"))]);
  return child;
}

/** @type {(path: string, body?: object) => Promise<any>} */
async function api(path, body) {
  const request = { method: body ? "POST" : "GET", body: JSON.stringify(body), headers: { authorization: `Bearer ${token}` } };
  const response = await fetch(`${address}api/${path}`, request);
  assert(response.ok, await response.clone().text());
  return response.json();
}

/** @type {(job: string, more?: object) => Promise<string[]>} */
const start = async (job, more) => (await api("runs", { project: "demo-helpdesk", job, ...more })).handles;
/** @type {(page: Page, name: string) => import("playwright-core").Locator} */
const button = (page, name) => page.getByRole("button", { name, exact: true });
/** @type {(page: Page, text: string | RegExp) => Promise<void>} */
const sees = (page, text) => page.getByText(text).filter({ visible: true }).first().waitFor();
/** @type {(page: Page) => import("playwright-core").Locator} */
const finding = (page) => page.locator("#findings details", { hasText: "search-with-typo" });

/** @type {(page: Page, text: string) => Promise<void>} */
async function signIn(page, text) {
  await page.getByLabel("Token").fill(text);
  await button(page, "Sign in").click();
}

/** @type {(page: Page, name: string) => Promise<void>} */
async function fitsAPhone(page, name) {
  for (const width of [375, 1280]) {
    await page.setViewportSize({ width, height: 900 });
    assert(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth), `${name} is wider than ${width}`);
    if (process.env.SCREENSHOTS) await page.screenshot({ path: `${process.env.SCREENSHOTS}/${name}-${width}.png` });
  }
}

/** @type {(page: Page, other: Page) => Promise<void>} */
async function triage(page, other) {
  await finding(page).locator("summary").click();
  await page.getByLabel("Note").filter({ visible: true }).fill("Search is exact on purpose");
  await start("search-with-typo");
  await finding(page).getByText("2 of 2 runs").waitFor();
  assert.equal(await page.evaluate(() => document.activeElement?.ariaLabel), "Note");
  await button(page, "Dismiss").click();
  await finding(other).getByText("dismissed").waitFor();
  await sees(page, "Note: Search is exact on purpose");
  await button(page, "Show its regression job").click();
  await sees(page, "[jobs.regression-");
  await fitsAPhone(page, "finding");
  for (const [name, status] of [["Accept", "accepted"], ["Mark fixed", "fixed"]]) {
    await button(page, name).click();
    await finding(page).locator(".badge", { hasText: status }).waitFor();
  }
  await button(page, "Reopen").click();
  await finding(page).locator(".badge", { hasText: "fixed" }).waitFor({ state: "detached" });
  execFileSync(bridge, ["journal", "accept", (await api("journal?job=search-with-typo"))[0].id]);
  await finding(other).getByText("accepted").waitFor();
}

/** @param {Page} page */
async function startAndCancel(page) {
  await page.getByLabel("What to run").selectOption("other / linger");
  await button(page, "Start run").dblclick();
  await button(page, "Cancel run").click({ delay: 1500 });
  await sees(page, "it was cancelled");
  assert.equal((await api("runs?project=other&job=linger")).length, 1);
  await button(page, "← Back").click();
  await page.getByLabel("What to run").selectOption("other / each-vendor");
  await button(page, "Start run").click();
  await sees(page, "the 3 runs that were started together");
  await button(page, "Cancel all").click();
  await page.locator("#runs tbody tr", { hasText: "interrupted" }).nth(2).waitFor();
}

/** @param {Page} page */
async function filterAndRead(page) {
  await page.getByLabel("Job", { exact: true }).selectOption("long-id");
  await page.reload();
  await page.getByRole("status").getByText(/^1 run$/).waitFor();
  await page.locator("#runs tbody a").click();
  await sees(page, "9007199254740993");
}

/** @type {(page: Page, handle: string) => Promise<void>} */
async function watch(page, handle) {
  await page.goto(`${address}#run/${handle}`);
  const video = await page.locator("video").elementHandle();
  await page.getByTitle("Enlarge").first().click();
  await page.locator("dialog img").waitFor();
  await page.keyboard.press("Escape");
  await start("search-vendor");
  for (const _ of [1, 2]) await page.waitForResponse(`**/api/runs/${handle}`);
  assert(await video?.evaluate((element) => element.isConnected), "the video was replaced");
  await fitsAPhone(page, "run");
}

let service = await serve();
const browser = await chromium.launch({ executablePath });
try {
  const context = await browser.newContext();
  context.setDefaultTimeout(120_000);
  /** @type {Error[]} */
  const errors = [];
  context.on("weberror", (error) => errors.push(error.error()));
  const open = async () => {
    const page = await context.newPage();
    await page.goto(address);
    return page;
  };
  await Promise.all(["search-with-typo", "judge-tone", "long-id"].map((job) => start(job)));
  const [filmed] = await start("look");
  const others = await start("slow", { repeat: 50, parallelism: 50 });

  const tabs = [await open()];
  await signIn(tabs[0], token);
  await button(tabs[0], "Sign out").waitFor();
  while (tabs.length < 8) tabs.push(await open());
  await Promise.all(tabs.map((page) => finding(page).waitFor()));
  await triage(tabs[0], tabs[7]);
  await startAndCancel(tabs[1]);
  await filterAndRead(tabs[2]);
  await watch(tabs[3], filmed);
  assert.equal((await api("search", { handles: others, outcome: "open" })).runs.length, 50);

  await tabs[4].goto(`${address}#run/${others[0]}`);
  await button(tabs[4], "Cancel run").waitFor();
  /** @type {(signal: NodeJS.Signals, between: () => Promise<void>) => Promise<void>} */
  const restart = async (signal, between) => {
    service.kill(signal);
    await once(service, "exit");
    await between();
    service = await serve();
  };
  // After SIGTERM a tab could still learn that its run has ended, and would have nothing to cancel.
  await restart("SIGKILL", async () => {
    await sees(tabs[0], "The service does not answer.");
    await button(tabs[4], "Cancel run").click();
    await sees(tabs[4], "was not cancelled");
  });
  await tabs[0].locator(".notice").waitFor({ state: "hidden" });
  await sees(tabs[0], "[jobs.regression-");

  token = "second-token";
  await restart("SIGTERM", async () => {});
  await Promise.all(tabs.map((page) => sees(page, "no longer takes your token")));
  await restart("SIGTERM", async () => {
    await signIn(tabs[0], token);
    await sees(tabs[0], /^The service does not answer\.$/);
  });
  await signIn(tabs[0], token);
  await button(tabs[5], "Start all jobs").click();
  await sees(tabs[5], "runs that were started together");
  assert.equal((await api("runs?project=other&job=ask-terms")).length, 1);
  await button(tabs[6], "Sign out").click();
  await Promise.all(tabs.map((page) => button(page, "Sign in").waitFor()));
  assert.deepEqual(errors, []);
} finally {
  await browser.close();
  service.kill();
}
