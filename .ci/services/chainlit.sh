# shellcheck shell=bash
# The app in peers/python/chainlit_app.py. Exports CHAINLIT_URL (no path).

install_chainlit() { install_python_peers; }

start_chainlit() {
  local folder=$1 port
  port=$(free_port)
  export CHAINLIT_URL=http://127.0.0.1:$port
  cp "${ci:?}/peers/python/chainlit_app.py" "$folder"
  spawn chainlit "${python_peers:?}/bin/chainlit" run chainlit_app.py --headless --host 127.0.0.1 --port "$port"
  await_url chainlit "$CHAINLIT_URL/auth/config"
}
