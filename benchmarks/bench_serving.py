"""What `serve` costs a job at full speed with 100,000 objects, and how long queries take meanwhile."""

import json
import random
import socket
import subprocess
import sys
import time
from http.client import HTTPConnection
from statistics import median, quantiles

OBJECTS, FIXES_EACH, QUERIES_A_SECOND = 100_000, 600, 50


def main(bench):
    import wakeline as wl

    crossings = wl.read(write_fleet(bench)).tracks().geofence(bench.zones)
    served(crossings, bench)
    plain, unasked, queried, waits = [], [], [], {}
    for _ in range(bench.repeats):
        plain.append(seconds_at_full_speed(crossings))
        unasked.append(seconds_at_full_speed(crossings, serve=0))
        seconds, answers = served(crossings, bench)
        queried.append(seconds)
        for kind, wait, age in answers:
            waits.setdefault(kind, []).append((wait, age))

    bench.report(f"geofence on {OBJECTS:,} objects", f"{OBJECTS * FIXES_EACH / median(plain) / 1e6:.3g} M/s")
    for what, seconds in [("no queries", unasked), (f"{QUERIES_A_SECOND} queries a second", queried)]:
        bench.report(f"extra time when served, with {what}", f"{median(seconds) / median(plain) - 1:.1%}")
    for kind, answers in {"all queries": [each for some in waits.values() for each in some], **waits}.items():
        times, ages = [1000 * wait for wait, _ in answers], [age for _, age in answers]
        slow = quantiles(times, n=100, method="inclusive")[98]
        figures = f"median {median(times):.1f} ms, 99% under {slow:.1f} ms; state {median(ages):.1f} s old"
        bench.report(f"{kind} ({len(times):,})", figures)


def write_fleet(bench):
    """Each object starts at one of the workload's fixes, holds its course at up to 5 m/s, and reports every 10 s."""
    import numpy as np
    import polars as pl

    rng, path = np.random.default_rng(1), bench.scratch / "fleet.parquet"
    starts = pl.read_parquet(bench.positions, columns=["lon", "lat"]).sample(OBJECTS, seed=1, with_replacement=True)
    fleet = starts.with_columns(
        id=rng.permutation(OBJECTS),
        offset=np.arange(OBJECTS) * (10_000_000 // OBJECTS),
        east=rng.uniform(-3e-4, 3e-4, OBJECTS),
        north=rng.uniform(-3e-4, 3e-4, OBJECTS),
    )
    turns = (
        fleet.lazy().select(
            "id",
            time=(pl.col("offset") + (1_700_000_000 + 10 * turn) * 1_000_000).cast(pl.Datetime("us", "UTC")),
            lon=(pl.col("lon") + turn * pl.col("east")).round(5),
            lat=(pl.col("lat") + turn * pl.col("north")).round(5),
        )
        for turn in range(FIXES_EACH)
    )
    pl.concat(turns).sink_parquet(path)
    return path


def seconds_at_full_speed(stream, **options):
    """From the first round to the last, which leaves out starting and stopping the server."""
    from wakeline.api.launch import launch
    from wakeline.connectors.memory import MemorySink
    from wakeline.runtime.control import Control
    from wakeline.runtime.settings import Settings

    rounds = []
    control = Control(lambda summary: rounds.append(time.perf_counter()), warns=False)
    launch([(MemorySink(take=lambda rows: None), stream._node)], Settings(**options), control)
    return rounds[-1] - rounds[0]


def served(stream, bench):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with subprocess.Popen([sys.executable, __file__, str(port), bench.zones], stdout=subprocess.PIPE) as client:
        client.stdout.readline()
        seconds = seconds_at_full_speed(stream, serve=port)
        return seconds, json.loads(client.stdout.read())


def query_until_it_ends(port, zones):
    """The client, in a process of its own. It starts timing once each kind of query has an answer."""
    with open(zones) as file:
        features = json.load(file)["features"]

    def box():
        lon, lat = random.choice(features)["geometry"]["coordinates"][0][0]
        return f"{lon},{lat},{lon + 0.02},{lat + 0.02}"

    paths = {
        "/objects/{id}": lambda: f"/objects/{random.randrange(OBJECTS)}",
        "/objects?bbox=": lambda: f"/objects?limit=100&bbox={box()}",
        "/zones/{name}": lambda: f"/zones/{random.choice(features)['properties']['name']}?limit=100",
        "/state/tracks/{id}": lambda: f"/state/tracks/{random.randrange(OBJECTS)}",
    }
    connection, answers, ready = HTTPConnection("127.0.0.1", port), [], set()
    print("ready", flush=True)
    while True:
        kind, started = random.choice(list(paths)), time.perf_counter()
        try:
            connection.request("GET", paths[kind]())
            (reply := connection.getresponse()).read()
        except OSError:
            if ready:
                return answers
            connection.close()
        else:
            if len(ready) == len(paths):
                assert reply.status == 200, (kind, reply.status)
                answers.append((kind, time.perf_counter() - started, float(reply.headers["Wakeline-Age"])))
            ready |= {kind} if reply.status == 200 else set()
        time.sleep(max(0, started + 1 / QUERIES_A_SECOND - time.perf_counter()))


if __name__ == "__main__":
    print(json.dumps(query_until_it_ends(int(sys.argv[1]), sys.argv[2])))
