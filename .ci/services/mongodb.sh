# shellcheck shell=bash
# MongoDB, standalone. Exports MONGODB_URL, which names no database, and MONGOD: the program, for
# tests that stop and start a server of their own.

install_mongodb() { install_conda mongodb_prefix mongodb mongodb=8.3.7; }

start_mongodb() {
  local port
  port=$(free_port)
  export MONGOD=${mongodb_prefix:?}/bin/mongod MONGODB_URL=mongodb://127.0.0.1:$port
  spawn mongodb "$MONGOD" --dbpath . --bind_ip 127.0.0.1 --port "$port" --nounixsocket \
    --wiredTigerCacheSizeGB 0.5
  await mongodb grep -q "Waiting for connections" "${scratch:?}/mongodb.log"
}
