#!/bin/sh
# Runs a command in a network namespace that has only loopback. Flink's ports take jobs from anyone who reaches them.
set -eu
[ "$(id -u)" = 0 ] && enter="unshare --net" || enter="unshare --net --map-root-user"
exec $enter sh -c 'ip link set lo up && exec "$@"' sh "$@"
