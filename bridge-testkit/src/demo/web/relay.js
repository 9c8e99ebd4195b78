// A client for Bridge's relay. A page that finds a relay's URL uses it in place of its microphone,
// keyboard and loudspeaker.

/** @typedef {{ text?: string, samples?: Int16Array, rate?: number }} Utterance */

/**
 * Connects, and has `answer` reply to each of the tester's utterances.
 * @param {string} url
 * @param {(heard: Utterance) => Promise<Utterance & { screen?: unknown }>} answer
 */
export function connectRelay(url, answer) {
  const socket = Object.assign(new WebSocket(url), { binaryType: "arraybuffer" });
  /** @param {object} message */
  const send = (message) => socket.send(JSON.stringify(message));
  /** @type {ArrayBuffer[]} */
  let pieces = [];
  let rate = 0;

  /** @param {Utterance} heard */
  async function reply(heard) {
    const { text, samples, rate, screen } = await answer(heard);
    if (text) send({ type: "text", text });
    if (screen) send({ type: "screen", content: screen });
    if (samples) {
      send({ type: "audio", rate });
      socket.send(new Uint8Array(samples.buffer, samples.byteOffset, samples.byteLength).slice());
    }
    send({ type: "done" });
  }

  socket.addEventListener("message", async ({ data }) => {
    if (typeof data !== "string") return void pieces.push(data);
    const message = JSON.parse(data);
    if (message.type === "text") await reply({ text: message.text });
    if (message.type === "audio") [pieces, rate] = [[], message.rate];
    if (message.type === "done") await reply({ samples: new Int16Array(await new Blob(pieces).arrayBuffer()), rate });
  });
  return socket;
}
