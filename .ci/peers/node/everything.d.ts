// The package ships no types.
declare module "@modelcontextprotocol/server-everything/dist/server/index.js" {
  export function createServer(): {
    server: import("@modelcontextprotocol/sdk/server/mcp.js").McpServer;
    cleanup(sessionId: string): void;
  };
}
