#!/usr/bin/env bash
# Eight runs at once in Chromium, beside playwright-core doing the same steps with the same waits.
# Prints the wall time and the peak of each process tree's proportional memory. Needs Linux, Chromium,
# and in NODE_PATH the packages of .ci/peers/node: browser.sh BRIDGE
set -euo pipefail

benches=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=demo.sh
source "$benches/demo.sh" "${1:?usage: browser.sh BRIDGE}"
cp "$benches"/{playwright,quiet}.mjs .
ln -s "${NODE_PATH:?}" node_modules
export BRIDGE_VIDEO_RECORDING_ENABLED=false

cat >>bridge.toml <<'TOML'
[devices.browser]
sign_in.cookie = "token"
[actors.surfer]
role = "staff"
permit = ["device.*"]
[jobs.surf]
actor = "surfer"
errand = "Search, and ask the assistant."
device_uri = "browser:/"
grant = ["device.*"]
script = [
  { call = "device.type", args = { into = "Keywords", text = "globex" } },
  { call = "device.tap", args = { text = "Search" } },
  { call = "device.type", args = { into = "Your question", text = "terms for Globex?", enter = true } },
]
expect = [{ screen = "text", contains = "30 days" }]
TOML

family() {
  local child
  echo "$1"
  for child in $(pgrep -P "$1"); do family "$child"; done
}

# measure NAME COMMAND…: once for the time, and once more for the memory, since sampling costs time.
measure() {
  local start=${EPOCHREALTIME/./} peak=0 now wall
  "${@:2}" >/dev/null 2>&1
  wall=$(((${EPOCHREALTIME/./} - start) / 1000))
  "${@:2}" >/dev/null 2>&1 &
  while kill -0 $! 2>/dev/null; do
    now=$(family $! | sed 's|.*|/proc/&/smaps_rollup|' | { xargs cat 2>/dev/null || true; } | awk '/^Pss:/ { sum += $2 } END { print sum + 0 }')
    ((now < peak)) || peak=$now
    sleep 0.2
  done
  wait $!
  echo "$1: $wall ms, $((peak / 1024)) MiB"
}

for _ in 1 2 3; do
  measure bridge "$bridge" run surf --repeat 8 --parallelism 8
  measure playwright node playwright.mjs "$address" "$(command -v chromium)"
done
