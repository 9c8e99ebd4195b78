// An engine on the `socket.io` server, written from the manual's protocol: node engine.js PORT
//
// Each agent is a generator that is resumed with the parts of each turn it is sent; see `agents`.
// A client that names no agent gets a voice endpoint: each event `audio` that is loud comes back,
// and the first silent one after it is answered by `said` {text}.

import { createServer } from "node:http";
import { Server } from "socket.io";

/** @typedef {{ type: string, [field: string]: any }} Part */
/** @typedef {{ say(part: Part): void, command(name: string, args?: object): void, leave(): void }} Line */

const RATE = 16_000;

/** @param {number} seconds */
function tone(seconds) {
  const samples = Int16Array.from({ length: seconds * RATE }, (_, index) => 8000 * Math.sin(index / 5));
  return { type: "audio", rate: RATE, audio: Buffer.from(samples.buffer) };
}

/** @param {Part[]} turn */
const seconds = (turn) => turn.reduce((sum, part) => sum + (part.audio ? part.audio.length / 2 / part.rate : 0), 0);

/** @type {Record<string, (line: Line, first: Part[]) => Generator<void, void, Part[]>>} */
const agents = {
  /** Uses every command on the demo's page, and reports what came of them. */
  *"agent:thorough"({ command }, first) {
    const image = first.find((part) => part.type === "screen")?.image;
    command("open", { url: "/" });
    command("type", { into: "Keywords", text: "nonsense" });
    command("clear", { text: "Keywords" });
    command("type", { text: "globex" });
    command("tap", { text: "Search" });
    command("scroll", { direction: "down" });
    command("drag", { from: { x: 5, y: 5 }, to: { x: 50, y: 5 } });
    command("teleport", {});
    command("exit");
    const turn = yield;
    const results = turn.filter((part) => part.type === "result").map((part) => Number(part.result.ok));
    const found = turn.find((part) => part.type === "screen")?.view.text.includes("Globex");
    command("sessionShouldEnd", { reason: `Passed: jpeg ${image[0] === 0xff}, results ${results.join("")}, found ${found}` });
  },
  /** Speaks for a second, in two pieces, and reports what it got back. */
  *"agent:caller"({ say, command }) {
    say(tone(0.5));
    say(tone(0.5));
    command("exit");
    const turn = yield;
    const content = turn.find((part) => part.type === "content")?.content;
    command("sessionShouldEnd", { reason: `Passed: ${Math.round(seconds(turn))} s of audio, ${content?.card}` });
  },
  /** As the product: answers speech with twice as much, and a card. */
  *"agent:support"({ say, command }, turn) {
    for (;;) {
      say({ type: "content", content: { card: `heard ${Math.round(seconds(turn))} s` } });
      say(tone(2 * seconds(turn)));
      command("exit");
      turn = yield;
    }
  },
  /** Answers only when the watchdog has sent the turn again. */
  *"agent:drowsy"({ command }) {
    yield;
    command("sessionShouldEnd", { reason: "The assistant was rude." });
  },
  *"agent:silent"() {},
  *"agent:greedy"() {},
  *"agent:leaver"({ leave }) {
    leave();
  },
  *"agent:garbler"({ say }) {
    say({ type: "audio", rate: RATE, audio: "not binary" });
  },
};

const http = createServer();
new Server(http).on("connection", (socket) => {
  /** @type {Line} */
  const line = {
    say: (part) => void socket.emit("output", part),
    command: (name, args) => void socket.emit("command", { name, args }),
    leave: () => void socket.disconnect(true),
  };
  let [key, loud] = ["", 0];
  /** @type {Part[]} */
  const turn = [];
  /** @type {Generator<void, void, Part[]> | undefined} */
  let agent;

  socket.on("describe", ({ key }, answer) => {
    answer(key in agents ? { tools: key === "agent:greedy" ? ["shell"] : [], configuration: { key } } : { error: "no such agent" });
  });
  socket.on("start", (start, answer) => {
    key = start.key;
    answer({ session: `session-of-${key}` });
  });
  socket.on("input", (/** @type {Part} */ part) => {
    if (part.type !== "done") return void turn.push(part);
    const whole = turn.splice(0);
    (agent ??= agents[key](line, whole)).next(whole);
  });
  socket.on("end", (_, answer) => {
    const evaluations = [{ name: "tone", score: 1, weight: 3 }, { name: "speed", passed: false, weight: 1 }];
    setTimeout(answer, 200, { evaluations, score: 0.75 });
  });
  socket.on("audio", (/** @type {Buffer} */ sound) => {
    if (sound.some((byte) => byte !== 0xff)) return void ((loud += sound.length), socket.emit("audio", sound));
    if (loud) socket.emit("said", { text: `${loud} bytes` });
    loud = 0;
  });
});
http.listen(Number(process.argv[2]), "127.0.0.1");
