# shellcheck shell=bash
# The service's stores, an API server for its chart, a browser for its page, and Schemathesis.
install_pip schemathesis schemathesis "${ci:?}/peers/schemathesis/requirements.txt"
export SCHEMATHESIS=${schemathesis:?}/bin/schemathesis
install_node_peers
export NODE=${node:?} NODE_MODULES=${node_peers:?}/node_modules
use mongodb opensearch azurite s3 kubernetes chromium
CHROMIUM=$(command -v chromium)
export CHROMIUM
