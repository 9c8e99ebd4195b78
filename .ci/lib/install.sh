# shellcheck shell=bash
# Installs pinned programs into a cache outside the repository.
# The install_* functions take the name of a variable first, and set it to the folder they filled.

say() { echo "${0##*/}: $*" >&2; }

fail() {
  say "error: $*"
  exit 1
}

need() {
  local program
  for program; do
    command -v "$program" >/dev/null || fail "$program is not on PATH: install it, then run this again"
  done
}

open_cache() {
  need micromamba flock
  cache=$(realpath -m "${BRIDGE_LIVE_CACHE:-/var/tmp/bridge-live-$EUID}")
  # Services that give up root must still be able to read their programs.
  umask 022
  mkdir -p "$cache"
  [[ -O $cache ]] || fail "$cache belongs to another user: set BRIDGE_LIVE_CACHE to a folder of your own"
}

# install_once VARIABLE NAME RECIPE COMMAND…: runs `COMMAND… FOLDER` unless it has succeeded before.
# RECIPE is any text that changes when the result should. Environments cannot be moved once built,
# so a marker file, not a rename, tells a finished install from an interrupted one.
install_once() {
  local name=$2 folder began=$SECONDS
  folder=$cache/$name-$(sha256sum <<<"$3" | cut -c -12)
  printf -v "$1" %s "$folder"
  shift 3
  (
    flock 9
    [[ ! -e $folder/.installed ]] || exit 0
    say "installing $name"
    trap '[[ -e $folder/.installed ]] || { tail -n 40 "$folder.log" >&2; say "error: could not install $name: see $folder.log"; }' EXIT
    rm -rf "$folder"
    (set -e; "$@" "$folder") >"$folder.log" 2>&1 </dev/null
    touch "$folder/.installed"
    say "installed $name in $((SECONDS - began)) s"
  ) 9>"$folder.lock"
}

# install_conda VARIABLE NAME SPEC…
install_conda() { install_once "$1" "$2" "${*:3}" create_conda "${@:3}" --prefix; }

create_conda() {
  # Environments share one download folder, so they are built one at a time.
  flock "$cache/conda.lock" \
    micromamba create --yes --root-prefix "$cache/conda" --override-channels --channel conda-forge "$@"
}

# Sets $python to an interpreter.
install_python() {
  install_conda python python python=3.12.15 pip
  python=$python/bin/python
}

# install_pip VARIABLE NAME REQUIREMENTS_FILE
install_pip() {
  install_python
  install_once "$1" "$2" "$python $(<"$3")" create_venv "$3"
}

create_venv() {
  "$python" -m venv "$2"
  "$2/bin/pip" install --no-input --requirement "$1"
}

# install_npm VARIABLE NAME FOLDER_WITH_LOCK_FILE. Also sets $node to an interpreter.
install_npm() {
  install_conda node node nodejs=22.22.3
  node=$node/bin/node
  install_once "$1" "$2" "$node $(cat "$3"/package{,-lock}.json)" create_node_modules "$3"
}

create_node_modules() {
  mkdir "$2"
  cp "$1"/package{,-lock}.json "$2"
  PATH=${node%/*}:$PATH npm ci --prefix "$2" --ignore-scripts --no-audit --no-fund --no-update-notifier
}

# install_debian PROGRAM=PACKAGE…: installs the package of each program that is not on PATH.
install_debian() {
  local pair missing=() sudo=()
  for pair; do
    command -v "${pair%=*}" >/dev/null || missing+=("${pair#*=}")
  done
  ((${#missing[@]} > 0)) || return 0
  command -v apt-get >/dev/null || fail "install these, then run this again: ${missing[*]}"
  ((EUID == 0)) || sudo=(sudo)
  say "installing ${missing[*]}"
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq --yes --no-install-recommends \
    "${missing[@]}" fonts-dejavu-core >/dev/null
}
