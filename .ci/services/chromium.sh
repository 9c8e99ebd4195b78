# shellcheck shell=bash
# Chromium and ffmpeg on PATH, and ChromeDriver. Exports CHROMEDRIVER_URL.

install_chromium() { install_debian chromium=chromium chromedriver=chromium-driver ffmpeg=ffmpeg; }

start_chromium() {
  local port
  port=$(free_port)
  export CHROMEDRIVER_URL=http://127.0.0.1:$port
  spawn chromium "$(command -v chromedriver)" --port="$port"
  await_url chromium "$CHROMEDRIVER_URL/status"
}
