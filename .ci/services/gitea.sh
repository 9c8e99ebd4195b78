# shellcheck shell=bash disable=SC2154 # lib/process.sh sets `unprivileged`, which may be empty.
# Gitea on SQLite, with one admin and nothing else.
# Exports GITEA_URL, GITEA_ADMIN_USER and GITEA_ADMIN_PASSWORD.

install_gitea() { install_conda gitea_prefix gitea gitea=1.25.5 git; }

start_gitea() {
  local folder=$1 port gitea
  port=$(free_port)
  GITEA_ADMIN_PASSWORD=$(new_password)
  export GITEA_URL=http://127.0.0.1:$port GITEA_ADMIN_USER=bridge-admin GITEA_ADMIN_PASSWORD

  cat >"$folder/app.ini" <<INI
RUN_MODE = prod

[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = $port
ROOT_URL = $GITEA_URL/
DISABLE_SSH = true
OFFLINE_MODE = true

[database]
DB_TYPE = sqlite3
PATH = $folder/gitea.db
; Tests write in parallel.
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 60000

[security]
INSTALL_LOCK = true

[service]
DISABLE_REGISTRATION = true

[cron.update_checker]
ENABLED = false
INI
  hand_over "$folder"

  gitea=("${unprivileged[@]}" env PATH="${gitea_prefix:?}/bin:/usr/bin:/bin"
    gitea --work-path "$folder" --config "$folder/app.ini")
  prepare gitea "${gitea[@]}" migrate
  prepare gitea "${gitea[@]}" admin user create --admin --must-change-password=false \
    --username "$GITEA_ADMIN_USER" --password "$GITEA_ADMIN_PASSWORD" --email admin@bridge.invalid
  spawn gitea "${gitea[@]}" web
  await_url gitea "$GITEA_URL/api/healthz"
}
