# shellcheck shell=bash
# Servers that others wrote, for each protocol that Bridge speaks.
use socketio mcp chainlit a2a assistants postgres
