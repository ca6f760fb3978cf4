"""Live feeds over loopback TCP: throughput of the whole command, latency, memory over a month, and NMEA."""

import os
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing import get_context
from statistics import median

import numpy as np
import polars as pl
import pyais
import shapely

import wakeline as wl

RATE, OBJECTS = 100_000, 10_000
WARMING, SECONDS = 3, 10


def main(bench):
    throughput(bench)
    sentences(bench)
    latency(bench)
    month(bench)


@contextmanager
def serving(send):
    """The address of a server that calls `send` with its one client."""

    def serve():
        with suppress(OSError), server.accept()[0] as client:
            send(client)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"tcp://127.0.0.1:{server.getsockname()[1]}?reconnect=false"


def throughput(bench):
    positions, peer = pl.read_parquet(bench.positions), bench.peer("geofence-bytewax")
    expected = wl.read(positions).tracks().geofence(bench.zones).collect().height
    feed, output = bench.scratch / "feed", bench.scratch / "crossings.parquet"

    def seconds(options):
        with open(feed, "rb") as file, serving(lambda client: client.sendfile(file)) as address:
            taken, _ = bench.command("geofence", f"{address}&{options}", "--zones", bench.zones, "-o", output)
        assert pl.read_parquet(output).height == expected
        return taken

    records = positions.with_columns(pl.col("time").dt.epoch("us")).to_numpy(structured=True)
    for name, write, options in [
        ("JSON", positions.write_ndjson, "format=json"),
        ("CSV", positions.write_csv, "format=csv"),
        ("binary rows", records.tofile, "format=binary&schema=mmsi:int,time:time,lon:float,lat:float"),
    ]:
        write(feed)
        [taken] = bench.in_turns(partial(seconds, options))
        bench.compare(f"geofence from {name} over TCP, whole command", bench.fixes / min(taken), "Bytewax", peer)
        bench.compare("the same, the median", bench.fixes / median(taken), "Bytewax", peer)


def sentences(bench):
    """Real positions, encoded by pyais. Its loop is given the sentences in memory, and builds no table."""
    rows = pl.read_parquet(bench.positions).head(20_000).rows()
    lines = [
        pyais.encode_dict({"type": 18 if number % 5 == 0 else 1, "mmsi": mmsi % 10**9, "lon": lon, "lat": lat})[0]
        for number, (mmsi, _, lon, lat) in enumerate(rows)
    ]
    copies, log = 100, bench.scratch / "log.nmea"
    stamped = (f"{line},{1_600_000_000 + copy}\n" for copy in range(copies) for line in lines)
    log.write_text("".join(stamped))
    ours = copies * len(lines) / bench.seconds(wl.read(log).collect)
    theirs = len(lines) / bench.seconds(lambda: [pyais.decode(line).lon for line in lines])
    bench.compare("NMEA position reports, file to table", ours, "a pyais loop", theirs)


def latency(bench):
    """Each fix carries the time at which it was due to be sent, and the crossing that it settles gives that back."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool, socket.create_server(("127.0.0.1", 0)) as server:
        pool.submit(send_steadily, server)
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}?format=json&reconnect=false"
        tracks = wl.read(address, lateness=0).tracks(jitter=0)  # the objects never get clear of the border
        crossings = tracks.geofence(shapely.box(0, -80, 0.001, 80), keep=["sent"])
        seen = [(time.time(), batch.filter("crossed")["sent"].to_numpy()) for batch in crossings]
    delays = np.concatenate([now - sent for now, sent in seen if now > seen[-1][0] - SECONDS]) * 1000
    middle, high = np.percentile(delays, [50, 99])
    bench.report(f"delay of a crossing at {RATE:,} fixes/s, no lateness", f"median {middle:.0f} ms; 99% {high:.0f} ms")


def send_steadily(server):
    with server.accept()[0] as client:
        started, each = time.time(), RATE // 200
        for first in range(0, RATE * (WARMING + SECONDS), each):
            number = np.arange(first, first + each)
            id, due = number % OBJECTS, started + number / RATE
            rows = {"id": id, "time": due, "lon": 0.0001 * np.sin(due + id), "lat": id / 1000, "sent": due}
            data = pl.DataFrame(rows).write_ndjson().encode()
            time.sleep(max(due[-1] - time.time(), 0))
            client.sendall(data)


def month(bench):
    """A fix a minute from 500 objects, each replaced by a new one after a day: 21.6 million fixes."""
    row = np.dtype([("id", "<i8"), ("time", "<i8"), ("lon", "<f8"), ("lat", "<f8")])
    minute, place = np.divmod(np.arange(1440 * 500), 500)
    resident = []

    def send(client):
        for day in range(30):
            rows = np.empty(len(place), row)
            rows["id"], rows["time"] = day * 500 + place, 1_600_000_000 + (day * 1440 + minute) * 60
            rows["lon"], rows["lat"] = 0.01 * np.sin(minute / 50 + place), place / 100
            client.sendall(rows.tobytes())
            resident.append(int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(job.pid)])) / 1000)

    zone = bench.scratch / "zone.geojson"
    zone.write_text(shapely.to_geojson(shapely.box(0, -1, 1, 6)))
    with serving(send) as address:
        address += "&format=binary&schema=id:int,time:time,lon:float,lat:float"
        command = ["geofence", address, "--zones", zone, "-o", f"{bench.scratch / 'month'}{os.sep}"]
        job = subprocess.Popen([sys.executable, "-m", "wakeline", *command], stderr=subprocess.DEVNULL)
        assert job.wait() == 0
    second, last = max(resident[7:14]), max(resident[-7:])
    bench.report("memory over a simulated month", f"{second:.0f} MB in the second week; {last:.0f} MB in the last")
