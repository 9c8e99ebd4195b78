# shellcheck shell=bash
# One shop assistant on four stacks: peers/node/shop.js and peers/assistants. Exports AI_SDK_URL,
# PYDANTIC_AI_URL, RESPONSES_URL and LANGGRAPH_URL (no paths).

install_assistants() {
  install_node_peers
  install_assistant_peers
}

start_assistants() {
  local folder=$1 bin=${assistant_peers:?}/bin name node_port pydantic_port responses_port graph_port
  cp "${ci:?}"/peers/assistants/*.{py,json} "$folder"
  for name in ai-sdk pydantic-ai responses; do mkdir "${scratch:?}/$name"; done
  node_port=$(free_port) pydantic_port=$(free_port) responses_port=$(free_port) graph_port=$(free_port)
  export AI_SDK_URL=http://127.0.0.1:$node_port PYDANTIC_AI_URL=http://127.0.0.1:$pydantic_port
  export RESPONSES_URL=http://127.0.0.1:$responses_port LANGGRAPH_URL=http://127.0.0.1:$graph_port

  local uvicorn=("$bin/uvicorn" --app-dir "$folder" --host 127.0.0.1 --log-level warning)
  spawn assistants LANGGRAPH_CLI_NO_ANALYTICS=1 LANGGRAPH_NO_VERSION_CHECK=true LANGSMITH_TRACING=false \
    "$bin/langgraph" dev --host 127.0.0.1 --port "$graph_port" --no-browser --no-reload --n-jobs-per-worker 8
  spawn_node_peer ai-sdk shop.js "$node_port"
  spawn pydantic-ai "${uvicorn[@]}" --port "$pydantic_port" pydantic_app:app
  spawn responses "${uvicorn[@]}" --port "$responses_port" responses_app:app

  await_url assistants "$LANGGRAPH_URL/ok"
  # These have no page to get, so any answer will do.
  await ai-sdk curl --noproxy '*' --max-time 10 "$AI_SDK_URL"
  await pydantic-ai curl --noproxy '*' --max-time 10 "$PYDANTIC_AI_URL"
  await responses curl --noproxy '*' --max-time 10 "$RESPONSES_URL"
}
