#!/usr/bin/env bash
# A shift of 50 actors against the demo, each at work every 5 s. Prints the process's memory and open
# files each minute, and what is held at the end. Needs Linux: shift.sh BRIDGE [MINUTES]
set -euo pipefail

bridge=$(realpath "${1:?usage: shift.sh BRIDGE [MINUTES]}")
minutes=${2:-20}
cd "$(mktemp -d)"
export HELPDESK_ADMIN_TOKEN=admin-token-for-the-shift
"$bridge" demo --serve --defects none --listen 127.0.0.1:0 --json >demo.json &
demo=$!
trap 'kill "$demo"; rm -rf "$PWD"' EXIT
until [[ -s demo.json ]]; do sleep 0.1; done
address=$(grep -o 'http://[0-9.:]*' demo.json)

"$bridge" init --demo 2>/dev/null
sed -i "s|http://127.0.0.1:8470|$address|" bridge.toml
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
