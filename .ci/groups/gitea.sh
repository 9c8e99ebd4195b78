# shellcheck shell=bash
# A real product for actors to work in.
use gitea
