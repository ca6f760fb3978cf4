# Mosquitto, which the tests start for themselves. Sourced by .ci/run.
if [ ! -x /usr/sbin/mosquitto ]; then
    apt_install mosquitto
    service mosquitto stop >/dev/null 2>&1 || true
    update-rc.d mosquitto disable >/dev/null 2>&1 || true
fi
