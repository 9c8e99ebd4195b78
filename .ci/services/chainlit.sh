# shellcheck shell=bash
# The app in peers/python/chainlit_app.py. Exports CHAINLIT_URL, and OLD_CHAINLIT_URL for the same app
# on 2.11, whose handshake is stricter (no paths).

install_chainlit() {
  local old=chainlit==2.11.1
  install_python_peers
  # It works with the packages that the newer one needs.
  install_once old_chainlit old-chainlit "$old" \
    "${python_peers:?}/bin/pip" install --no-input --no-deps "$old" --target
}

# spawn_chainlit NAME PORT [VARIABLE=VALUE…]
spawn_chainlit() {
  mkdir -p "${scratch:?}/$1"
  cp "${ci:?}/peers/python/chainlit_app.py" "$scratch/$1"
  spawn "$1" "${@:3}" "$python_peers/bin/chainlit" run chainlit_app.py --headless --host 127.0.0.1 --port "$2"
}

start_chainlit() {
  local port old_port
  port=$(free_port) old_port=$(free_port)
  export CHAINLIT_URL=http://127.0.0.1:$port OLD_CHAINLIT_URL=http://127.0.0.1:$old_port
  spawn_chainlit chainlit "$port"
  spawn_chainlit old-chainlit "$old_port" PYTHONPATH="${old_chainlit:?}"
  await_url chainlit "$CHAINLIT_URL/auth/config"
  await_url old-chainlit "$OLD_CHAINLIT_URL/auth/config"
}
