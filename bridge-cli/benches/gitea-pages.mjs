// The scenario of gitea-pages.toml in playwright-core: gitea-pages.mjs CHROMIUM settled|plain
// `settled` does what Bridge does after each step: it waits for half a second without a change, and takes
// the picture and the text. `plain` has only Playwright's own waits.
import assert from "node:assert";
import { chromium } from "playwright-core";
import { quiet } from "./quiet.mjs";
/** @import { Page } from "playwright-core" */

const [executablePath, mode] = process.argv.slice(2);
const { GITEA_URL: baseURL, GITEA_ADMIN_USER, GITEA_ADMIN_PASSWORD, GITEA_STAFF_PASSWORD: password = "" } = process.env;
const admin = `Basic ${btoa(`${GITEA_ADMIN_USER}:${GITEA_ADMIN_PASSWORD}`)}`;
const [ann, bob, name] = ["playwright-ann", "playwright-bob", `pages-${crypto.randomUUID()}`];
const repo = `${ann}/${name}`;

/** @type {(authorization: string, method: string, path: string, body?: object) => Promise<Response>} */
async function api(authorization, method, path, body) {
  const headers = { authorization, "content-type": "application/json" };
  const response = await fetch(`${baseURL}/api/v1/${path}`, { method, headers, body: JSON.stringify(body) });
  assert(response.ok || (method === "GET" && response.status === 404), `${method} ${path}: ${response.status}`);
  return response;
}

/** @type {(username: string) => Promise<string>} */
async function issueToken(username) {
  if (!(await api(admin, "GET", `users/${username}`)).ok) {
    const email = `${username}@synthetic.invalid`;
    await api(admin, "POST", "admin/users", { username, email, password, must_change_password: false });
  }
  const response = await api(admin, "POST", `users/${username}/tokens`, { name, scopes: ["all"] });
  return `token ${(await response.json()).sha1}`;
}

/** @type {<T>(page: Page, action: Promise<T>) => Promise<T>} */
async function step(page, action) {
  const result = await action;
  if (mode === "settled") {
    await page.waitForLoadState();
    await page.evaluate(quiet);
    await Promise.all([page.locator("body").ariaSnapshot(), page.screenshot({ type: "jpeg" })]);
  }
  return result;
}

/** @type {() => Promise<Page>} */
async function openPage() {
  const page = await browser.newPage({ baseURL, viewport: { width: 1280, height: 800 } });
  await step(page, page.goto("/user/login"));
  return page;
}

/** @type {(page: Page, login: string) => Promise<void>} */
async function signIn(page, login) {
  await step(page, page.getByLabel("Username or Email Address").pressSequentially(login));
  await step(page, Promise.all([page.waitForURL("/"), page.getByLabel("Password").pressSequentially(`${password}\n`)]));
}

/** @type {(page: Page, text: string) => import("playwright-core").Locator} */
const shown = (page, text) => page.getByText(text).filter({ visible: true }).first();

const [browser, token] = await Promise.all([
  chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] }),
  issueToken(ann),
  issueToken(bob),
]);
const [page, other] = await Promise.all([openPage(), openPage()]);
await api(token, "POST", "user/repos", { name, private: true });
await api(token, "POST", `repos/${repo}/labels`, { name: "urgent", color: "#ee0701" });

await signIn(page, ann);
assert.equal((await step(page, page.goto(`/${repo}/issues/new`)))?.status(), 200);
const title = page.getByPlaceholder("Title");
await step(page, title.pressSequentially("Late invoice"));
assert.equal(await title.inputValue(), "Late invoice");
const [chooser] = await Promise.all([page.waitForEvent("filechooser"), shown(page, "Drop files or click").click()]);
await step(page, Promise.all([page.waitForResponse(/attachments$/), chooser.setFiles("gitea-pages.txt")]));
await shown(page, "gitea-pages.txt").waitFor();
await step(page, shown(page, "Labels").click());
await step(page, shown(page, "urgent").click());
await step(page, page.keyboard.press("Escape"));
await step(page, Promise.all([page.waitForURL(/\/issues\/1$/), shown(page, "Create Issue").click()]));
await shown(page, "gitea-pages.txt").waitFor();
await shown(page, "urgent").waitFor();
await step(page, page.getByRole("button", { name: "Delete", exact: true }).click());
await shown(page, "Delete this issue?").waitFor();
await step(page, page.keyboard.press("Escape"));
await shown(page, "Delete this issue?").waitFor({ state: "hidden" });

/** @type {{ title: string, labels: { name: string }[], assets: { name: string }[] }} */
const issue = await (await api(token, "GET", `repos/${repo}/issues/1`)).json();
assert.equal(issue.title, "Late invoice");
assert.deepEqual(issue.labels.map((label) => label.name), ["urgent"]);
assert.deepEqual(issue.assets.map((asset) => asset.name), ["gitea-pages.txt"]);

await signIn(other, bob);
await shown(other, bob).waitFor();
assert.equal((await step(other, other.goto(`/${repo}/issues/1`)))?.status(), 404);
assert.doesNotMatch(await other.locator("body").innerText(), /Late invoice/);

await api(token, "DELETE", `repos/${repo}`);
await Promise.all([page, other].map((each) => each.request.post("/user/logout")));
await Promise.all([ann, bob].map((login) => api(admin, "DELETE", `users/${login}/tokens/${name}`)));
await browser.close();
