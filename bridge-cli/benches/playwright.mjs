// The job of browser.sh in playwright-core: playwright.mjs ADDRESS CHROMIUM
// After each step it waits for half a second without a change, and takes the picture and the text.
import assert from "node:assert";
import { chromium } from "playwright-core";
import { quiet } from "./quiet.mjs";

const [address, executablePath] = process.argv.slice(2);

/** @type {(path: string, body: object) => Promise<{ id: number, token: string }>} */
async function admin(path, body) {
  const headers = { authorization: `Bearer ${process.env.HELPDESK_ADMIN_TOKEN}`, "content-type": "application/json" };
  return (await fetch(`${address}/admin/${path}`, { method: "POST", headers, body: JSON.stringify(body) })).json();
}

const browser = await chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
const { id } = await admin("users", { name: "playwright", role: "staff" });

async function surf() {
  const { token } = await admin(`users/${id}/tokens`, { name: crypto.randomUUID() });
  const context = await browser.newContext({ viewport: { width: 1280, height: 800 } });
  await context.addCookies([{ name: "token", value: token, url: address }]);
  const page = await context.newPage();
  const steps = [
    () => page.goto(address),
    () => page.getByLabel("Keywords").pressSequentially("globex"),
    () => page.getByRole("button", { name: "Search" }).click(),
    () => page.getByLabel("Your question").pressSequentially("terms for Globex?\n"),
  ];
  let text = "";
  for (const step of steps) {
    await step();
    await page.evaluate(quiet);
    [text] = await Promise.all([page.locator("body").ariaSnapshot(), page.screenshot({ type: "jpeg" })]);
  }
  assert.match(text, /30 days/);
  await context.close();
}

await Promise.all(Array.from({ length: 8 }, surf));
await browser.close();
