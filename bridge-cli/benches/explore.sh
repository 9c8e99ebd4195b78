#!/usr/bin/env bash
# Explores a new server through a proxy that counts what is reached, as it can for any other tool.
# Usage: .ci/live explore -- bridge-cli/benches/explore.sh BRIDGE gitea|kinto|kinto-old SECONDS [SEED]
set -euo pipefail

bridge=$(realpath "${1:?the path of bridge}") target=${2:?a product} seconds=${3:?seconds} seed=${4:-1}
peers=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../../.ci/peers/explore")
case $target in
  gitea) url=${GITEA_URL:?} ADMIN_PASSWORD=${GITEA_ADMIN_PASSWORD:?} ;;
  kinto) url=${KINTO_URL:?} ADMIN_PASSWORD=${KINTO_ADMIN_PASSWORD:?} ;;
  kinto-old) url=${KINTO_OLD_URL:?} ADMIN_PASSWORD=${KINTO_ADMIN_PASSWORD:?} ;;
  *) echo "unknown product: $target" >&2 && exit 2 ;;
esac
export ADMIN_PASSWORD STAFF_PASSWORD=password-for-a-benchmark

port=$("${PYTHON:?}" "$peers/../../lib/free_port.py")
cd "$(mktemp -d)"
"$PYTHON" "$peers/prepare.py" "$bridge" "${target%-old}" "$url" "http://127.0.0.1:$port"
"$PYTHON" "$peers/tally.py" description.json "${url##*:}" "$port" &
proxy=$!
trap 'kill "$proxy"; rm -rf "$PWD"' EXIT
until curl --silent --noproxy '*' --output /dev/null "http://127.0.0.1:$port/__tally"; do sleep 0.1; done

TIMEFORMAT='%R s in all; own CPU: %U s user, %S s system'
time "$bridge" explore --for "${seconds}s" --seed "$seed" || (($? == 1))
curl --silent --noproxy '*' "http://127.0.0.1:$port/__tally" | "$PYTHON" -c '
import json, sys
tally = json.load(sys.stdin)
print(tally["requests"], "requests; of", tally["operations"], "operations,", len(tally["2xx"]), "gave a 2xx and", len(tally["5xx"]), "a 5xx")'
