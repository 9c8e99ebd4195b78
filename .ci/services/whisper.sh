# shellcheck shell=bash
# Whisper base behind `transformers serve`. Exports WHISPER_URL (ending in /v1) and WHISPER_MODEL.

install_whisper() {
  install_conda whisper_prefix whisper python=3.12.15 'pytorch=2.13.0=cpu*' transformers=5.17.0 \
    accelerate fastapi uvicorn openai pydantic librosa python-multipart rich requests pillow
  install_once whisper_model whisper-model openai/whisper-base \
    env HF_HUB_DISABLE_TELEMETRY=1 "${whisper_prefix:?}/bin/hf" download openai/whisper-base \
    --include '*.json' --include '*.txt' --include model.safetensors --local-dir
}

start_whisper() {
  local port
  port=$(free_port)
  export WHISPER_URL=http://127.0.0.1:$port/v1 WHISPER_MODEL=${whisper_model:?}
  spawn whisper HF_HUB_OFFLINE=1 OMP_NUM_THREADS=1 "${whisper_prefix:?}/bin/transformers" serve \
    --host 127.0.0.1 --port "$port"
  await_url whisper "${WHISPER_URL%/v1}/health"
}
