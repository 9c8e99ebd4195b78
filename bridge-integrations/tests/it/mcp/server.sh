# shellcheck shell=sh
# A server from before the stateless revision, on standard input and output.
# It appends its process id to the file $1.
echo $$ >>"$1"

answer() { printf '{"jsonrpc":"2.0","id":%s,%s}\n' "$id" "$1"; }
say() { answer '"result":{"content":[{"type":"text","text":"'"$1"'"}]}'; }
tool() { printf '{"name":"%s","inputSchema":{"type":"object"}}' "$1"; }

while read -r line; do
  id=${line#*\"id\":}
  id=${id%%,*}
  case $line in
  *'"notifications/'*) ;;
  *'"initialize"'*)
    answer '"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"shell","version":"1"}}'
    ;;
  *'"tools/list"'*) answer '"result":{"tools":['"$(tool env),$(tool fork),$(tool crash),$(tool hang)"']}' ;;
  *'"name":"env"'*) say "token ${TOKEN:-none}, length ${#TOKEN}, package ${CARGO_PKG_NAME:-none}, home ${HOME:-none}" ;;
  *'"name":"fork"'*)
    sleep 600 &
    echo $! >>"$1"
    say forked
    ;;
  *'"name":"hang"'*)
    trap '' TERM
    echo $$ >>"$1"
    exec sleep 600
    ;;
  *'"name":"crash"'*)
    echo "out of cheese" >&2
    exit 3
    ;;
  *) answer '"error":{"code":-32601,"message":"no such method"}' ;;
  esac
done
