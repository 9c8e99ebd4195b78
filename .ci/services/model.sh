# shellcheck shell=bash
# SmolLM2-135M-Instruct behind llama.cpp's server. Exports MODEL_URL (ending in /v1) and MODEL_NAME.
#
# It proves the wire, not wit: the model calls a tool only under `tool_choice = required`. It needs no key.
# An answer stops after 64 tokens, unless the request sets `max_tokens`.

model_name=HuggingFaceTB/SmolLM2-135M-Instruct
model_revision=12fd25f77366fa6b3b4b768ec3050bf629380bac

install_model() {
  local script=${ci:?}/model/convert.py
  install_conda llama_prefix llama.cpp 'llama.cpp=7880=cpu*'
  install_pip converter_prefix converter "$ci/model/requirements.txt"
  install_once model_folder model "$model_name $model_revision $(<"$script")" \
    env HF_HUB_DISABLE_TELEMETRY=1 "${converter_prefix:?}/bin/python" "$script" "$model_name" "$model_revision"
}

start_model() {
  local port
  port=$(free_port)
  export MODEL_URL=http://127.0.0.1:$port/v1 MODEL_NAME=$model_name
  # One thread, because several wait for each other by spinning, and crawl on a busy machine.
  spawn model "${llama_prefix:?}/bin/llama-server" --host 127.0.0.1 --port "$port" --offline --no-webui \
    --model "${model_folder:?}/model.gguf" --alias "$MODEL_NAME" --jinja \
    --n-predict 64 --parallel 2 --ctx-size 16384 --threads 1
  await_url model "$MODEL_URL/health"
}
