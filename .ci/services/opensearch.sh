# shellcheck shell=bash disable=SC2154 # lib/process.sh sets `unprivileged`, which may be empty.
# OpenSearch, one node without the security plugin. Exports OPENSEARCH_URL.

install_opensearch() { install_conda opensearch_prefix opensearch opensearch=3.5.0; }

start_opensearch() {
  local folder=$1 home=${opensearch_prefix:?}/libexec/opensearch port
  port=$(free_port)
  export OPENSEARCH_URL=http://127.0.0.1:$port
  mkdir -p "$home"/{plugins,extensions}
  cp -rL "$home/config" "$folder"
  # The stock options write logs into the installation.
  printf '%s\n' -Xms512m -Xmx512m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 >"$folder/config/jvm.options"
  grep -E 'javaagent|add-opens|add-modules' "$home/config/jvm.options" >>"$folder/config/jvm.options"
  hand_over "$folder"
  spawn opensearch OPENSEARCH_JAVA_HOME="$opensearch_prefix/lib/jvm" OPENSEARCH_PATH_CONF="$folder/config" \
    OPENSEARCH_TMPDIR="$folder" "${unprivileged[@]}" "$home/bin/opensearch" -Ediscovery.type=single-node \
    -Enetwork.host=127.0.0.1 -Ehttp.port="$port" -Etransport.port="$(free_port)" -Epath.data="$folder/data" \
    -Epath.logs="$folder/logs" -Ecluster.routing.allocation.disk.threshold_enabled=false
  await_url opensearch "$OPENSEARCH_URL/_cluster/health?wait_for_status=yellow"
}
