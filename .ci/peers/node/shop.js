// The shop assistant on the Vercel AI SDK, at POST /api/chat: node shop.js PORT
// It decides as ../assistants/shop.py does.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { convertToModelMessages, simulateReadableStream, stepCountIs, streamText, tool, validateUIMessages } from "ai";
import { MockLanguageModelV3 } from "ai/test";
import { z } from "zod";

/** @typedef {Parameters<MockLanguageModelV3["doStream"]>[0]["prompt"]} Prompt */
/** @typedef {Awaited<ReturnType<MockLanguageModelV3["doStream"]>>["stream"]} Stream */
/** @typedef {Stream extends ReadableStream<infer Part> ? Part : never} Chunk */

const order = z.object({ order: z.string() });
const tools = {
  lookup: tool({ inputSchema: order, execute: ({ order }) => ({ order, carrier: "Owl Post" }) }),
  refund: tool({ inputSchema: order, needsApproval: true, execute: ({ order }) => ({ refunded: order }) }),
  show_map: tool({ inputSchema: z.object({}) }),
};

/** @param {string} text */
const pieces = (text) => text.match(/.{1,5}/g) ?? [];

/** @type {(text: string) => Chunk[]} */
const say = (text) => [
  { type: "text-start", id: "0" },
  ...pieces(text).map((delta) => /** @type {Chunk} */ ({ type: "text-delta", id: "0", delta })),
  { type: "text-end", id: "0" },
];

/** @type {(toolName: string, args: object) => Chunk[]} */
function call(toolName, args) {
  const [id, input] = [randomUUID(), JSON.stringify(args)];
  return [
    { type: "tool-input-start", id, toolName },
    ...pieces(input).map((delta) => /** @type {Chunk} */ ({ type: "tool-input-delta", id, delta })),
    { type: "tool-input-end", id },
    { type: "tool-call", toolCallId: id, toolName, input },
  ];
}

/** @type {(prompt: Prompt) => Chunk[]} */
function decide(prompt) {
  const asked = prompt.flatMap((message) => (message.role === "user" ? message.content : [])).at(-1);
  const said = asked?.type === "text" ? asked.text : "";
  const results = prompt
    .flatMap((message) => (message.role === "tool" ? message.content : []))
    .map((part) => Object(part.type === "tool-result" && part.output.type === "json" && part.output.value));
  const found = results.findLast((result) => result.carrier);
  const hasNewResult = prompt.at(-1)?.role === "tool";
  const number = said.match(/\d+/)?.[0];
  if (said === "Break") return [...say("Let me see"), { type: "error", error: new Error("planted failure") }];
  if (said === "Show the map") return call("show_map", {});
  if (number) return hasNewResult ? say(`Order ${number} is on its way.`) : call("lookup", { order: number });
  if (!found) return say("Which order do you mean?");
  if (said !== "Refund it") return say(`${found.carrier} carries it.`);
  if (!hasNewResult) return call("refund", { order: found.order });
  return say(results.at(-1).refunded ? "It is refunded." : "I left it as it is.");
}

/** @type {Chunk} */
const finish = {
  type: "finish",
  finishReason: { unified: "stop", raw: undefined },
  usage: {
    inputTokens: { total: 1, noCache: 1, cacheRead: 0, cacheWrite: 0 },
    outputTokens: { total: 1, text: 1, reasoning: 0 },
  },
};
const model = new MockLanguageModelV3({
  doStream: async ({ prompt }) => ({ stream: simulateReadableStream({ chunks: [...decide(prompt), finish] }) }),
});

createServer(async (request, response) => {
  if (request.method !== "POST" || request.url !== "/api/chat") return response.writeHead(404).end();
  try {
    const history = await validateUIMessages({ messages: Object(await json(request)).messages });
    const messages = await convertToModelMessages(history);
    const result = streamText({ model, tools, messages, stopWhen: stepCountIs(5) });
    result.pipeUIMessageStreamToResponse(response, { onError: String });
  } catch (error) {
    response.writeHead(400).end(String(error));
  }
}).listen(Number(process.argv[2]), "127.0.0.1");
