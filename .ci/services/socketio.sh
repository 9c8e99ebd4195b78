# shellcheck shell=bash
# The chat app in peers/node/chat.js. Exports SOCKETIO_URL (http, no path) and WEBSOCKET_URL (ws, whole).

install_socketio() { install_node_peers; }

start_socketio() {
  local port
  port=$(free_port)
  export SOCKETIO_URL=http://127.0.0.1:$port WEBSOCKET_URL=ws://127.0.0.1:$port/ws
  spawn_node_peer socketio chat.js "$port"
  await_url socketio "$SOCKETIO_URL/socket.io/?EIO=4&transport=polling"
}
