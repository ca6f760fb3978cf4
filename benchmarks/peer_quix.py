"""Geofence with Quix Streams: enter and exit at fixes, with no crossing times. It prints its fixes a second.

    python peer_quix.py FOLDER BROKERS INPUT OUTPUT COUNT

The clock starts at the first message, so joining the consumer group is left out. The state is a plain dict, which is
faster than the library's own store and, like our job here, does not survive a crash.
"""

import secrets
import sys
import time
from pathlib import Path

import shapely
from peers import polygons
from quixstreams import Application

folder, brokers, source, target, count = sys.argv[1:]
tree, inside, times = shapely.STRtree(polygons(Path(folder))), {}, []


def crossings(fix):
    times.append(time.perf_counter())
    was = inside.get(fix["mmsi"], set())
    now = inside[fix["mmsi"]] = set(tree.query(shapely.Point(fix["lon"], fix["lat"]), predicate="intersects").tolist())
    if len(times) == int(count):
        app.stop()
    return [fix | {"zone": zone, "event": "enter" if zone in now else "exit"} for zone in now ^ was]


app = Application(
    brokers,
    consumer_group=secrets.token_hex(4),
    auto_offset_reset="earliest",
    consumer_extra_config={"fetch.queue.backoff.ms": 10},
    loglevel="ERROR",
)
app.dataframe(app.topic(source)).apply(crossings, expand=True).to_topic(app.topic(target))
app.run()
print(len(times) / (times[-1] - times[0]))
