#!/usr/bin/env bash
# What each command costs with 100, 10,000 and 100,000 runs in the store. Needs GNU time: growth.sh BRIDGE
set -euo pipefail

# shellcheck source=demo.sh
source "$(dirname "${BASH_SOURCE[0]}")/demo.sh" "${1:?usage: growth.sh BRIDGE}"

stored=0
for runs in 100 10000 100000; do
  "$bridge" run ask-terms --repeat $((runs - stored)) --parallelism 50 >/dev/null 2>&1
  stored=$runs
  handle=$("$bridge" runs --limit 1 --json | grep -o '"handle":"[^"]*' | head -n 1 | cut -d '"' -f 4)
  echo "$runs runs, $(du -sm .bridge | cut -f 1) MiB on disk"
  for command in "run ask-terms" "show $handle" "runs --limit 20" journal stats "report --out report.html"; do
    start=${EPOCHREALTIME/./}
    # shellcheck disable=SC2086 # The command has arguments.
    env time -o used -f %M "$bridge" $command >/dev/null 2>&1
    echo "  ${command%% *}: $(((${EPOCHREALTIME/./} - start) / 1000)) ms, $(($(<used) / 1024)) MiB"
  done
done
