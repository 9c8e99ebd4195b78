# shellcheck shell=bash
# Azurite's blob service, with the container `bridge`. Exports the AZURE_* variables that reach it.

install_azurite() { install_npm azurite_prefix azurite "${ci:?}/peers/azurite"; }

start_azurite() {
  local port
  port=$(free_port)
  AZURE_STORAGE_ACCOUNT_KEY=$(new_password | base64)
  export AZURE_STORAGE_ACCOUNT_KEY AZURE_STORAGE_ACCOUNT_NAME=bridge AZURE_ALLOW_HTTP=true
  export AZURE_STORAGE_ENDPOINT=http://127.0.0.1:$port/bridge
  spawn azurite AZURITE_ACCOUNTS="bridge:$AZURE_STORAGE_ACCOUNT_KEY" "${node:?}" \
    "${azurite_prefix:?}/node_modules/azurite/dist/src/blob/main.js" --blobHost 127.0.0.1 --blobPort "$port" \
    --inMemoryPersistence --skipApiVersionCheck --disableTelemetry --silent
  await azurite create_container
}

create_container() {
  local date signed key signature
  date=$(LC_ALL=C TZ=GMT date '+%a, %d %b %Y %T GMT')
  printf -v signed 'PUT\n\n\n\n\n\n\n\n\n\n\n\nx-ms-date:%s\nx-ms-version:2023-11-03\n%s' "$date" \
    $'/bridge/bridge/bridge\nrestype:container'
  key=$(base64 --decode <<<"$AZURE_STORAGE_ACCOUNT_KEY" | od -An -v -tx1 | tr -d ' \n')
  signature=$(printf %s "$signed" | "$(dirname "${python:?}")/openssl" dgst -sha256 -mac HMAC -macopt "hexkey:$key" -binary | base64)
  curl --fail --noproxy '*' --request PUT "$AZURE_STORAGE_ENDPOINT/bridge?restype=container" \
    --header "x-ms-date: $date" --header 'x-ms-version: 2023-11-03' --header "Authorization: SharedKey bridge:$signature"
}
