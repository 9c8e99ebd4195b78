# shellcheck shell=bash
# A voice, ears, a browser to speak into, and an engine on the npm socket.io server.
install_debian espeak-ng=espeak-ng
use chromium whisper engine
