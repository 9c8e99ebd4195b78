# shellcheck shell=bash
# A Temporal server, and the store that its workers share.
use mongodb temporal
