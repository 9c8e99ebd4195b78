# shellcheck shell=bash
# Installs and starts the small apps in peers/.

install_node_peers() { install_npm node_peers node-peers "${ci:?}/peers/node"; }

install_python_peers() { install_pip python_peers python-peers "$ci/peers/python/requirements.txt"; }

install_assistant_peers() { install_pip assistant_peers assistant-peers "$ci/peers/assistants/requirements.txt"; }

# spawn_node_peer NAME SCRIPT ARGUMENT…
spawn_node_peer() {
  # Node looks for packages beside the script, and they are kept out of the repository.
  cp "$ci/peers/node/$2" "$ci/peers/node/package.json" "${scratch:?}/$1"
  ln -s "${node_peers:?}/node_modules" "$scratch/$1"
  spawn "$1" "${node:?}" "${@:2}"
}
