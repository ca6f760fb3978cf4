"""Steps, sources and checks that the Flink tests share. Workers get them by value, as they do a user's own."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

import polars as pl
from polars.testing import assert_frame_equal

import wakeline as wl
from wakeline.api.launch import launch
from wakeline.connectors import sink_for
from wakeline.runtime.control import Control
from wakeline.runtime.settings import Settings


@dataclass
class Dawdle(wl.Operator):
    """Slows a job down until a file exists, so that a test can catch it in the middle."""

    until: Path

    def bind(self, schemas):
        return schemas[0]

    def process(self, port, batch):
        time.sleep(0 if self.until.exists() else 0.25)
        yield batch


class Spool(wl.Source):
    """A broker in a folder: each `*.parquet` is a split, live until `closed` exists. Acks are left beside them."""

    scheme = "spool"
    folder: Path

    def sample(self):
        return pl.read_parquet(self.folder / self.splits()[0]).clear()

    def splits(self):
        return sorted(path.name for path in self.folder.glob("*.parquet"))

    def open(self, split, position, layout):
        return _SpoolReader(self.folder / split, position or 0)

    def ack(self, split, position):
        (self.folder / f"{split}.acked-{position}").touch()


class _SpoolReader(wl.Reader):
    def __init__(self, path, done):
        self.path, self.done = path, done

    def poll(self):
        closed = (self.path.parent / "closed").exists()
        rows = pl.read_parquet(self.path).slice(self.done)
        self.done += rows.height
        return wl.Chunk(rows) if rows.height else None if closed else time.sleep(0.05) or wl.Chunk()

    def position(self):
        return self.done


def spool(folder, name, rows):
    rows.write_parquet(folder / "next")
    (folder / "next").rename(folder / f"{name}.parquet")


def watched(outputs, on_progress, **options):
    """Run a job, calling `on_progress(summary, control)` as it goes."""
    control = Control(on_progress=lambda summary: on_progress(summary, control), warns=False)
    return launch([(sink_for(to), stream._node) for to, stream in outputs.items()], Settings(**options), control)


def assert_same_rows(got, expected):
    assert expected.height
    assert_frame_equal(got.sort(got.columns), expected.sort(expected.columns), check_exact=True)


def ask(cluster, path):
    with urlopen(f"http://{cluster}/{path}") as response:
        return json.load(response)


def last_job(cluster):
    return max(ask(cluster, "jobs/overview")["jobs"], key=lambda job: job["start-time"])


def until(happened):
    deadline = time.monotonic() + 240
    while not happened():
        assert time.monotonic() < deadline
        time.sleep(0.2)


def await_state(cluster, job, state):
    def reached():
        with suppress(OSError):  # its job manager may be starting
            now = ask(cluster, f"jobs/{job}/status")["status"]
            assert now != "FAILED", ask(cluster, f"jobs/{job}/exceptions")
            return now == state

    until(reached)


def written(folder):
    return pl.read_parquet(f"{folder}/*.parquet")
