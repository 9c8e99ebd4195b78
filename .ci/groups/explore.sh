# shellcheck shell=bash disable=SC2154 # .ci/live sets `command`.
# Real products to explore. Generated input can make a product call out, so the products and the
# command run in a network that has nothing but loopback. Exports PYTHON.

if ((${#command[@]} > 0)) && [[ -z ${BRIDGE_LIVE_LOOPBACK_ONLY-} ]]; then
  need unshare ip
  "${ci:?}/live" explore --install
  isolate=(unshare --net)
  ((EUID == 0)) || isolate+=(--map-current-user --keep-caps)
  BRIDGE_LIVE_LOOPBACK_ONLY=1 supervise "${isolate[@]}" \
    bash -ec 'ip link set lo up; exec "$@"' - "$ci/live" explore -- "${command[@]}"
  exit
fi

export PYTHON=${python:?}
use chromium gitea kinto
