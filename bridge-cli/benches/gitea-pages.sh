#!/usr/bin/env bash
# The scenario of examples/projects/gitea-pages.toml, in turns with the same steps in playwright-core.
# Prints the passes and their median wall time. Playwright runs in the first of each EVERY rounds.
# Needs node, and in NODE_PATH the packages of .ci/peers/node. Install them first: there is no network inside.
# Usage: .ci/live explore -- bridge-cli/benches/gitea-pages.sh BRIDGE [ROUNDS] [EVERY]
set -euo pipefail

bridge=$(realpath "${1:?the path of bridge}") rounds=${2:-20} every=${3:-1}
benches=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
projects=$benches/../../examples/projects
export GITEA_STAFF_PASSWORD=staff-of-a-benchmark BRIDGE_VIDEO_RECORDING_ENABLED=false

cd "$(mktemp -d)"
trap 'rm -rf "$PWD"' EXIT
cp "$benches"/{gitea-pages,quiet}.mjs "$projects"/gitea-pages.{toml,txt} .
sed "s/bridgeadmin/${GITEA_ADMIN_USER:?}/" "$projects/gitea-api.toml" >gitea-api.toml
ln -s "${NODE_PATH:?}" node_modules

# measure NAME COMMAND…: adds a line to NAME.runs, and shows the output of a run that fails.
measure() {
  local start=${EPOCHREALTIME/./} outcome=passed
  "${@:2}" >output 2>&1 || outcome=failed
  echo "$1 $outcome $(((${EPOCHREALTIME/./} - start) / 1000)) ms" | tee -a "$1.runs" >&2
  [[ $outcome == passed ]] || cat output >&2
}

for ((round = 0; round < rounds; round++)); do
  measure bridge "$bridge" run --project gitea-pages.toml --address "${GITEA_URL:?}"
  ((round % every == 0)) || continue
  for mode in settled plain; do
    measure "playwright-$mode" node gitea-pages.mjs "$(command -v chromium)" "$mode"
  done
done

for file in *.runs; do
  sort -nk3 "$file" | awk '
    $2 == "passed" { ms[++n] = $3 }
    END { printf "%s: %d of %d passed, median %.1f s\n", $1, n, NR, (ms[int((n + 1) / 2)] + ms[int(n / 2) + 1]) / 2000 }'
done
! grep -q failed ./*.runs
