# shellcheck shell=bash
# The MCP "everything" server. Exports MCP_HTTP_URL (see peers/node/mcp.js) and MCP_EVERYTHING, an
# executable that serves stdio when given no arguments, and needs no environment.

install_mcp() { install_node_peers; }

start_mcp() {
  local folder=$1 port
  port=$(free_port)
  export MCP_HTTP_URL=http://127.0.0.1:$port/mcp MCP_EVERYTHING=$folder/everything.js
  # The package's own executable looks for node on PATH, and a shell wrapper would add variables.
  cat >"$MCP_EVERYTHING" <<JS
#!${node:?}
import "@modelcontextprotocol/server-everything/dist/index.js";
JS
  chmod +x "$MCP_EVERYTHING"
  spawn_node_peer mcp mcp.js "$port"
  await_url mcp "http://127.0.0.1:$port/sessions"
}
