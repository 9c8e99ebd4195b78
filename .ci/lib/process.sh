# shellcheck shell=bash
# Starts services, waits for them, and stops them on every way out.
# start_NAME gets an empty folder, and calls free_port, spawn and await.

declare -A service_pids=()
command_pid=

# A prefix for programs that refuse to run as root; see also hand_over.
unprivileged=()
if ((EUID == 0)); then
  # Changing user clears the parent-death signal that spawn sets.
  # shellcheck disable=SC2034 # The services use it.
  unprivileged=(setpriv --reuid=nobody --regid=nogroup --clear-groups --pdeathsig keep)
fi

# hand_over FOLDER: lets an unprivileged program write there.
hand_over() {
  ((EUID != 0)) || chown -R nobody:nogroup "$1"
  chmod 700 "$1"
}

open_scratch() {
  scratch=$(mktemp -d "${cache:?}/run.XXXXXX")
  chmod 711 "$scratch"
  trap clean_up EXIT
  trap 'exit 129' HUP
  trap 'exit 130' INT
  trap 'exit 143' TERM
}

free_port() { "${python:?}" "${ci:?}/lib/free_port.py"; }

new_password() { od -An -N16 -tx1 /dev/urandom | tr -d ' \n'; }

# become NAME [VARIABLE=VALUE…] COMMAND…: replaces this shell with COMMAND, in the service's folder and
# with its log. The caller's environment stays out: it holds settings and secrets not meant for a service.
become() {
  exec env -i -C "$scratch/$1" HOME="$scratch/$1" PATH=/usr/bin:/bin LANG=C.UTF-8 "${@:2}" \
    >>"$scratch/$1.log" 2>&1 </dev/null
}

# prepare NAME COMMAND…: runs a set-up step to its end.
prepare() { (become "$@") || fail "could not set up $1: see its log below"; }

# spawn NAME COMMAND…: starts a service, as the leader of a new process group.
# The parent-death signal stops it even if this script is killed outright.
spawn() {
  become "$1" setsid setpriv --pdeathsig TERM env "${@:2}" &
  service_pids[$1]=$!
}

# await NAME COMMAND…: waits until COMMAND succeeds.
await() {
  local patience=300
  local deadline=$((SECONDS + patience))
  until "${@:2}" >/dev/null 2>&1; do
    kill -0 "${service_pids[$1]}" 2>/dev/null || fail "$1 ended before it was ready: see its log below"
    ((SECONDS < deadline)) || fail "$1 was not ready after $patience s: see its log below"
    sleep 0.2
  done
}

# await_url NAME URL: waits until a GET of URL succeeds.
await_url() { await "$1" curl --fail --noproxy '*' --max-time 10 "$2"; }

# supervise COMMAND…: runs COMMAND in the background, since bash puts off traps during a foreground one.
supervise() {
  local status=0
  env --default-signal=INT,QUIT "$@" <&0 &
  command_pid=$!
  wait "$command_pid" || status=$?
  command_pid=
  return "$status"
}

stop_services() {
  local pid deadline=$((SECONDS + 15))
  for pid in "${service_pids[@]}"; do
    kill -TERM "$pid" 2>/dev/null || true
  done
  for pid in "${service_pids[@]}"; do
    while kill -0 "$pid" 2>/dev/null && ((SECONDS < deadline)); do sleep 0.1; done
    kill -KILL -- "-$pid" 2>/dev/null || true
  done
}

print_logs() {
  local log
  for log in "$scratch"/*.log; do
    [[ -s $log ]] || continue
    say "the end of ${log##*/}:"
    tail -n 60 "$log" >&2
  done
}

clean_up() {
  local status=$?
  # Neither a second Ctrl-C nor a closed pipe may cut this short.
  set +e
  trap '' HUP INT TERM PIPE
  [[ -z $command_pid ]] || kill -TERM "$command_pid" 2>/dev/null
  ((status == 0 || status > 128)) || print_logs
  stop_services
  rm -rf "$scratch"
}
