// A chat product on the `socket.io` and `ws` servers: node chat.js PORT
//
// Socket.IO, at /socket.io/. It pings every 300 ms, and drops a client that takes 10 s to answer.
// The namespace / is open. /private needs the auth object {"token": "open-sesame"}, and refuses any
// other with the message "not authorized". In both, the event `message` {text} is answered by
// `reply` {text, session}, where session names the connection:
//
//   any text     one reply, "echo: TEXT"
//   three        the replies "one", "two" and "three", 200 ms apart
//   slow         "sorry for the wait", after 1.5 s, which spans several pings
//   buttons      "Pick one", with buttons: [{title: "Yes", payload: "/yes"}, {title: "No", payload: "/no"}]
//   binary       "four bytes", with audio: a binary attachment of the bytes 0, 1, 2, 255
//   silence      nothing
//   ack          no reply, only the acknowledgement {text: "acknowledged"}; no other text is acknowledged
//   confirm      the reply "Are you sure?", which wants an acknowledgement; after that,
//                "confirmed: ARGUMENTS", with the acknowledgement's arguments as a JSON array
//   disconnect   a DISCONNECT packet, then the connection closes
//   drop         the connection closes, without that packet
//
// WebSocket, at /ws. A text frame is JSON {text} or else the text itself, and replies take the same
// form: JSON {text, session} or bare text. The texts down to `silence` act as above, except that
// `binary` sends its bytes as a binary frame before the reply. `disconnect` closes with code 1000, and
// `drop` cuts the connection without a close frame. It pings every 300 ms.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";
import { Server } from "socket.io";
import { WebSocketServer } from "ws";

/** @typedef {{ text: string, buttons?: { title: string, payload: string }[], audio?: Buffer }} Reply */

const PING_INTERVAL_MS = 300;

/**
 * The replies that both protocols share.
 * @param {string} text
 * @returns {AsyncGenerator<Reply>}
 */
async function* replies(text) {
  switch (text) {
    case "three":
      yield { text: "one" };
      yield await sleep(200, { text: "two" });
      yield await sleep(200, { text: "three" });
      break;
    case "slow":
      yield await sleep(1500, { text: "sorry for the wait" });
      break;
    case "buttons":
      yield {
        text: "Pick one",
        buttons: [
          { title: "Yes", payload: "/yes" },
          { title: "No", payload: "/no" },
        ],
      };
      break;
    case "binary":
      yield { text: "four bytes", audio: Buffer.from([0, 1, 2, 255]) };
      break;
    case "silence":
      break;
    default:
      yield { text: `echo: ${text}` };
  }
}

/**
 * @param {unknown} message
 * @returns {string | undefined}
 */
function textOf(message) {
  return message instanceof Object && "text" in message ? String(message.text) : undefined;
}

/**
 * @param {string} frame
 * @returns {unknown}
 */
function parseOrNull(frame) {
  try {
    return JSON.parse(frame);
  } catch {
    return null;
  }
}

/** @param {import("socket.io").Socket} socket */
function serveSocketIo(socket) {
  const session = socket.id;
  socket.on("message", async (/** @type {unknown} */ message, /** @type {unknown} */ acknowledge) => {
    const text = textOf(message);
    switch (text) {
      case undefined:
        socket.emit("reply", { text: "error: expected {text}", session });
        break;
      case "ack":
        if (typeof acknowledge === "function") acknowledge({ text: "acknowledged" });
        break;
      case "confirm":
        socket.emit("reply", { text: "Are you sure?", session }, (/** @type {unknown[]} */ ...answer) =>
          socket.emit("reply", { text: `confirmed: ${JSON.stringify(answer)}`, session }),
        );
        break;
      case "disconnect":
        socket.disconnect(true);
        break;
      case "drop":
        socket.conn.close();
        break;
      default:
        for await (const reply of replies(text)) socket.emit("reply", { ...reply, session });
    }
  });
}

/** @param {import("ws").WebSocket} socket */
function serveWebSocket(socket) {
  const session = randomUUID();
  const pings = setInterval(() => socket.ping(), PING_INTERVAL_MS);
  socket.on("close", () => clearInterval(pings));
  socket.on("error", console.error);
  socket.on("message", async (data) => {
    const frame = data.toString();
    const textInJson = textOf(parseOrNull(frame));
    const text = textInJson ?? frame;
    if (text === "disconnect") return socket.close(1000);
    if (text === "drop") return socket.terminate();
    for await (const { audio, ...reply } of replies(text)) {
      if (audio) socket.send(audio);
      socket.send(textInJson === undefined ? reply.text : JSON.stringify({ ...reply, session }));
    }
  });
}

const http = createServer((_request, response) => response.writeHead(404).end());

const io = new Server(http, { pingInterval: PING_INTERVAL_MS, pingTimeout: 10_000, serveClient: false });
io.on("connection", serveSocketIo);
io.of("/private")
  .use((socket, next) =>
    next(socket.handshake.auth.token === "open-sesame" ? undefined : new Error("not authorized")),
  )
  .on("connection", serveSocketIo);

const webSockets = new WebSocketServer({ noServer: true });
http.on("upgrade", (request, socket, head) => {
  if (request.url?.split("?")[0] === "/ws") webSockets.handleUpgrade(request, socket, head, serveWebSocket);
});

http.listen(Number(process.argv[2]), "127.0.0.1");
