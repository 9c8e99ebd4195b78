# shellcheck shell=bash
# The agent in peers/python/a2a_agent.py. Exports A2A_URL (no path).

install_a2a() { install_python_peers; }

start_a2a() {
  local port
  port=$(free_port)
  export A2A_URL=http://127.0.0.1:$port
  spawn a2a OTEL_SDK_DISABLED=true "${python_peers:?}/bin/python" "${ci:?}/peers/python/a2a_agent.py" "$port"
  await_url a2a "$A2A_URL/.well-known/agent-card.json"
}
