# shellcheck shell=bash
# Temporal's development server. Exports TEMPORAL: the program, since the tests stop and start it.

install_temporal() { install_conda temporal_prefix temporal temporalio-cli=1.7.0; }

start_temporal() { export TEMPORAL=${temporal_prefix:?}/bin/temporal; }
