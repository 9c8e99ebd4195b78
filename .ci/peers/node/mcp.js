// The MCP "everything" server over streamable HTTP: node mcp.js PORT
// The package's own HTTP mode listens on every interface, so this mounts it on loopback.
//
//   /mcp        the endpoint, with a server per session. It needs no credential. An unknown or ended
//               session gets 404.
//   /sessions   GET lists the open sessions as [{id, authorization}], with the Authorization header that
//               opened each (or null): a test can see which credential came, and that its session ended.
//
// Tools worth testing with: echo {message}, get-sum {a, b}, get-structured-content {location},
// get-tiny-image, get-env, and trigger-long-running-operation {duration, steps}.
// Leave gzip-file-as-resource alone: by default it fetches from the internet.

import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { createServer as createEverything } from "@modelcontextprotocol/server-everything/dist/server/index.js";

/** @type {Map<string, { transport: StreamableHTTPServerTransport, authorization: string | null }>} */
const sessions = new Map();

/**
 * @param {string | null} authorization
 * @returns {Promise<StreamableHTTPServerTransport>}
 */
async function openSession(authorization) {
  const { server, cleanup } = createEverything();
  /** @type {StreamableHTTPServerTransport} */
  const transport = new StreamableHTTPServerTransport({
    sessionIdGenerator: randomUUID,
    onsessioninitialized: (id) => void sessions.set(id, { transport, authorization }),
    onsessionclosed: (id) => {
      sessions.delete(id);
      cleanup(id);
    },
  });
  await server.connect(transport);
  return transport;
}

/**
 * @param {import("node:http").IncomingMessage} request
 * @returns {Promise<StreamableHTTPServerTransport | undefined>}
 */
async function transportFor({ url, headers }) {
  if (url !== "/mcp") return undefined;
  const id = headers["mcp-session-id"];
  return id ? sessions.get(String(id))?.transport : openSession(headers.authorization ?? null);
}

createServer(async (request, response) => {
  if (request.url === "/sessions") {
    const open = Array.from(sessions, ([id, { authorization }]) => ({ id, authorization }));
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify(open));
    return;
  }
  const transport = await transportFor(request);
  if (transport) await transport.handleRequest(request, response);
  else response.writeHead(404).end();
}).listen(Number(process.argv[2]), "127.0.0.1");
