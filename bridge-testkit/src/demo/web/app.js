// The helpdesk's web client. With `?relay=URL` its assistant also answers through Bridge's relay.

import { connectRelay } from "./relay.js";

const RATE = 16_000;
const thread = String(Math.random());

/** @param {string} selector */
const part = (selector) => /** @type {HTMLElement} */ (document.querySelector(selector));

/**
 * @param {string} path
 * @param {object} [body] Samples are sent as they are, and anything else as JSON.
 */
async function request(path, body) {
  const token = localStorage.getItem("token") ?? document.cookie.match(/(?:^|; )token=([^;]*)/)?.[1];
  const response = await fetch(path, {
    method: body ? "POST" : "GET",
    headers: { "content-type": "application/json", ...(token ? { authorization: `Bearer ${token}` } : {}) },
    body: body instanceof Int16Array ? body.slice() : body && JSON.stringify(body),
  });
  if (!response.ok) throw new Error(`The helpdesk answered ${response.status}.`);
  return response;
}

/**
 * @param {string} tag
 * @param {string} textContent
 */
const make = (tag, textContent, className = "") => Object.assign(document.createElement(tag), { textContent, className });

/** @param {unknown} error */
const complain = (error) => void (part("#problem").textContent = String(error));

/**
 * @param {string} form
 * @param {(fields: Record<string, string>) => Promise<unknown>} act
 */
function onSubmit(form, act) {
  const element = /** @type {HTMLFormElement} */ (part(form));
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    const fields = /** @type {Record<string, string>} */ (Object.fromEntries(new FormData(element)));
    element.reset();
    part("#problem").textContent = "";
    act(fields).catch(complain);
  });
}

async function enter() {
  const account = await request("/me").then((response) => response.json()).catch(() => null);
  [part("main").hidden, part("#sign-in").hidden] = [!account, !!account];
  part("#who").textContent = account ? `Signed in as ${account.name}` : "";
}

/** @param {string} question */
async function ask(question) {
  part("#chat").append(make("p", question));
  const { text } = await (await request("/assistant", { thread, text: question })).json();
  part("#chat").append(make("p", text, "reply"));
  return text;
}

/**
 * @param {Int16Array} samples
 * @param {number} rate
 */
async function askAloud(samples, rate) {
  const response = await request(`/assistant/voice?thread=${thread}&rate=${rate}`, samples);
  return { samples: new Int16Array(await response.arrayBuffer()), rate: Number(response.headers.get("x-rate")) };
}

/** Listens to the microphone, and answers each utterance aloud. */
async function talk() {
  const context = new AudioContext({ sampleRate: RATE });
  const microphone = context.createMediaStreamSource(await navigator.mediaDevices.getUserMedia({ audio: true }));
  const processor = context.createScriptProcessor(4096, 1, 1);
  /** @type {number[]} */
  let heard = [];
  let quiet = 0;
  processor.onaudioprocess = async ({ inputBuffer }) => {
    const levels = inputBuffer.getChannelData(0);
    quiet = levels.some((level) => Math.abs(level) > 0.05) ? 0 : quiet + inputBuffer.duration;
    if (quiet === 0 || heard.length) heard.push(...levels);
    if (quiet < 1 || !heard.length) return;
    const { samples, rate } = await askAloud(Int16Array.from(heard.splice(0), (level) => level * 32767), RATE);
    const buffer = new AudioBuffer({ length: samples.length, sampleRate: rate });
    buffer.copyToChannel(Float32Array.from(samples, (sample) => sample / 32768), 0);
    const voice = new AudioBufferSourceNode(context, { buffer });
    voice.connect(context.destination);
    voice.start();
  };
  microphone.connect(processor).connect(context.destination);
  part("#talk").textContent = "Listening";
}

onSubmit("#sign-in", async ({ token }) => (localStorage.setItem("token", token), enter()));
onSubmit("#ask", ({ text }) => ask(text));
onSubmit("#search", async ({ q }) => {
  /** @type {{ items: { title: string }[] }} */
  const { items } = await (await request(`/articles?q=${encodeURIComponent(q)}`)).json();
  part("#articles").replaceChildren(...(items.length ? items : [{ title: "Nothing was found." }]).map(({ title }) => make("li", title)));
});
onSubmit("#ticket", async ({ title, priority }) => {
  const reference = new URLSearchParams(location.search).get("reference") ?? undefined;
  const ticket = await (await request("/tickets", { title, priority: Number(priority), reference })).json();
  part("#opened").textContent = `Ticket ${ticket.id} is open: ${ticket.title}`;
});
part("#talk").addEventListener("click", () => talk().catch(complain));

const relay = new URLSearchParams(location.search).get("relay");
if (relay) connectRelay(relay, async ({ text, samples, rate }) => (samples && rate ? askAloud(samples, rate) : { text: await ask(text ?? "") }));
await enter();
