# shellcheck shell=bash
# Sourced with the path of `bridge`: moves to a new folder with the demo's project, and serves the demo
# until the script ends. Sets $bridge and $address.

bridge=$(realpath "$1")
cd "$(mktemp -d)" || exit
export HELPDESK_ADMIN_TOKEN=admin-token-for-a-benchmark
"$bridge" demo --serve --defects none --listen 127.0.0.1:0 --json >demo.json &
demo=$!
trap 'kill "$demo"; rm -rf "$PWD"' EXIT
until [[ -s demo.json ]]; do sleep 0.1; done
address=$(grep -o 'http://[0-9.:]*' demo.json)
"$bridge" init --demo 2>/dev/null
sed -i "s|http://127.0.0.1:8470|$address|" bridge.toml
