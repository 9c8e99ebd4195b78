# shellcheck shell=bash
# Appium with its fake driver, whose apps are XML files. Exports APPIUM_URL.

install_appium() { install_npm appium_prefix appium "${ci:?}/peers/appium"; }

start_appium() {
  local port
  port=$(free_port)
  export APPIUM_URL=http://127.0.0.1:$port
  # It finds its drivers in its home's package.json.
  spawn appium APPIUM_HOME="${appium_prefix:?}" "${node:?}" --import "$ci/peers/appium/set-url.mjs" \
    "$appium_prefix/node_modules/appium/index.js" --address 127.0.0.1 --port "$port" --log-level warn
  await_url appium "$APPIUM_URL/status"
}
