# shellcheck shell=bash
# The engine in peers/node/engine.js. Exports ENGINE_URL.

install_engine() { install_node_peers; }

start_engine() {
  local port
  port=$(free_port)
  export ENGINE_URL=http://127.0.0.1:$port
  spawn_node_peer engine engine.js "$port"
  await_url engine "$ENGINE_URL/socket.io/?EIO=4&transport=polling"
}
