# shellcheck shell=bash
# Chromium, by itself and behind ChromeDriver, and a real product with web pages.
use chromium gitea
