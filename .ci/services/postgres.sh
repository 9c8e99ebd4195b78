# shellcheck shell=bash disable=SC2154 # lib/process.sh sets `unprivileged`, which may be empty.
# PostgreSQL, without TLS. Exports POSTGRES_URL: a superuser, its password and an empty database.

install_postgres() { install_conda postgres_prefix postgres postgresql=18.6; }

start_postgres() {
  local folder=$1 bin=${postgres_prefix:?}/bin port password
  port=$(free_port)
  password=$(new_password)
  export POSTGRES_URL=postgres://postgres:$password@127.0.0.1:$port/postgres
  echo "$password" >"$folder/password"
  hand_over "$folder"
  prepare postgres "${unprivileged[@]}" "$bin/initdb" --pgdata data --no-sync --encoding UTF8 \
    --username postgres --pwfile password --auth scram-sha-256
  spawn postgres "${unprivileged[@]}" "$bin/postgres" -D data -h 127.0.0.1 -p "$port" \
    -c unix_socket_directories= -c fsync=off
  await postgres "$bin/pg_isready" --dbname "$POSTGRES_URL"
}
