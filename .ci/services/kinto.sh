# shellcheck shell=bash
# Two releases of Kinto, in memory. Anyone may make an account, and any account may make buckets.
# Exports KINTO_URL, KINTO_OLD_URL (a release with known faults) and KINTO_ADMIN_PASSWORD, for `admin`.

install_kinto() {
  install_pip kinto_prefix kinto "${ci:?}/peers/explore/kinto.txt"
  # The old release's libraries need a module that Python 3.12 has dropped.
  install_conda kinto_python python-3.11 python=3.11 pip
  python=${kinto_python:?}/bin/python install_once kinto_old_prefix kinto-old \
    "$kinto_python $(<"$ci/peers/explore/kinto-old.txt")" create_venv "$ci/peers/explore/kinto-old.txt"
}

start_kinto() {
  KINTO_ADMIN_PASSWORD=$(new_password)
  export KINTO_ADMIN_PASSWORD
  mkdir "${scratch:?}/kinto-old"
  serve_kinto kinto "${kinto_prefix:?}" KINTO_URL
  serve_kinto kinto-old "${kinto_old_prefix:?}" KINTO_OLD_URL
}

# serve_kinto NAME PREFIX VARIABLE
serve_kinto() {
  local port
  port=$(free_port)
  export "$3=http://127.0.0.1:$port"
  cat >"$scratch/$1/kinto.ini" <<INI
[server:main]
use = egg:waitress#main
host = 127.0.0.1
port = $port

[app:main]
use = egg:kinto
kinto.includes = kinto.plugins.accounts
kinto.storage_backend = kinto.core.storage.memory
kinto.cache_backend = kinto.core.cache.memory
kinto.permission_backend = kinto.core.permission.memory
kinto.userid_hmac_secret = for-tests-only
kinto.experimental_permissions_endpoint = true
multiauth.policies = account
multiauth.policy.account.use = kinto.plugins.accounts.AccountsPolicy
kinto.account_create_principals = system.Everyone
kinto.account_write_principals = account:admin
kinto.bucket_create_principals = system.Authenticated
INI
  spawn "$1" "$2/bin/pserve" --quiet kinto.ini
  await_url "$1" "${!3}/v1/"
  prepare "$1" curl --fail --silent --output /dev/null --request PUT "${!3}/v1/accounts/admin" \
    --header 'content-type: application/json' --data "{\"data\": {\"password\": \"$KINTO_ADMIN_PASSWORD\"}}"
}
