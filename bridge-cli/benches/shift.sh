#!/usr/bin/env bash
# A shift of 50 actors against the demo, each at work every 5 s. Prints the process's memory and open
# files each minute, and what is held at the end. Needs Linux: shift.sh BRIDGE [MINUTES]
set -euo pipefail

minutes=${2:-20}
# shellcheck source=demo.sh
source "$(dirname "${BASH_SOURCE[0]}")/demo.sh" "${1:?usage: shift.sh BRIDGE [MINUTES]}"

for actor in {1..50}; do
  cat >>bridge.toml <<TOML
[actors.clerk-$actor]
role = "staff"
permit = ["search", "conversation.say"]
[jobs.round-$actor]
actor = "clerk-$actor"
errand = "Find out our payment terms with Globex."
every = "5s"
grant = ["search", "conversation.say"]
script = [{ call = "search", args = { q = "globex" } }, { say = "What are our terms with Globex?" }]
expect = [{ reply = "any", contains = { oracle = "terms", args = { vendor = "Globex" } } }]
TOML
done

"$bridge" shift --for "${minutes}m 5s" >runs.txt &
shift_pid=$!
for ((minute = 1; minute <= minutes; minute++)); do
  sleep 60
  files=("/proc/$shift_pid/fd/"*)
  echo "minute $minute: $(wc -l <runs.txt) runs, $(awk '/VmRSS/ { print $2 }' "/proc/$shift_pid/status") KiB, ${#files[@]} open files"
done
wait "$shift_pid"
echo "live tokens: $(curl -fsS -H "Authorization: Bearer $HELPDESK_ADMIN_TOKEN" "$address/admin/tokens")"
