# shellcheck shell=bash
# A real Appium server, with its fake driver.
use appium
