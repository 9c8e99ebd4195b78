# shellcheck shell=bash
# A real Chat Completions server, to play both tester and product.
use model
