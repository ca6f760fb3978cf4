# Chromium, in which the tests open the map and the report. Sourced by .ci/run.
command -v chromium >/dev/null || apt_install chromium
