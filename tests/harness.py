"""The one way that operator tests run a job, and small builders for their inputs."""

from dataclasses import dataclass
from datetime import UTC, datetime
from tempfile import TemporaryDirectory

import polars as pl
import shapely
from clusters import operators_in, seen_on_flink
from polars.testing import assert_frame_equal

import wakeline as wl
from wakeline.api.launch import launch
from wakeline.connectors.memory import MemorySink
from wakeline.engines.local.engine import LocalRun
from wakeline.planning import plan
from wakeline.runtime.control import Control
from wakeline.runtime.settings import Settings

EPOCH = datetime(2024, 6, 1, tzinfo=UTC)
_EPOCH_US = int(EPOCH.timestamp()) * 1_000_000


def fixes(*points, id="a"):
    """A table from (seconds after EPOCH, lon, lat). Exactly 0, 0 would mean no position, so it is moved by a hair."""
    seconds, lon, lat = zip(*((time, 1e-30 if x == y == 0 else x, y) for time, x, y in points), strict=True)
    times = pl.Series([_EPOCH_US + round(each * 1e6) for each in seconds]).cast(pl.Datetime("us", "UTC"))
    lon, lat = (pl.Series(values, dtype=pl.Float64, strict=False) for values in (lon, lat))
    return pl.DataFrame({"id": [id] * len(points), "time": times, "lon": lon, "lat": lat})


def track(*points, **options):
    """One object's tracks, from (seconds, lon, lat). The options are those of `tracks`."""
    return wl.read(fixes(*points)).tracks(**options)


def fleet(points_by_id, **options):
    """Several objects' tracks, from {id: [(seconds, lon, lat), ...]}."""
    return wl.read(pl.concat([fixes(*points, id=id) for id, points in points_by_id.items()])).tracks(**options)


def strip(west, east, half_height=0.001):
    """A zone astride the equator."""
    return shapely.box(west, -half_height, east, half_height)


def seconds(times):
    """A time column as seconds after EPOCH, to the millisecond."""
    return [None if each is None else round((each - _EPOCH_US) / 1e6, 3) for each in times.cast(pl.Int64)]


def timeline(events):
    return list(zip(events["event"], seconds(events["time"]), strict=True))


@dataclass
class Result:
    rows: pl.DataFrame
    summary: wl.Summary


class _Discard(wl.Operator):
    def bind(self, schemas):
        return pl.Schema({"nothing": pl.Int8})

    def process(self, port, batch):
        return ()


class _Spare(wl.Sink):
    scheme = "spare"

    def open(self, destination, writer):
        raise AssertionError("It gets no rows.")


class Harness:
    """Runs a job several ways and requires the same rows and the same account each time.

    `run(stream)` gives the rows; `run.summary` is then the account. With `close=True` floats may differ within
    rounding, and with `any_order=True` the rows' order may differ, as it can without event time.
    """

    def __init__(self, flink=None, only_new_operators=False):
        """With `flink`, the options for a cluster, jobs run there too: all, or those with an operator new to it."""
        self._flink, self._only_new_operators = flink, only_new_operators

    def __call__(self, stream, *, close=False, any_order=False, **options):
        first = self._straight(stream, parallelism=1, **options)
        rows = first.summary.read
        others = {
            "in small batches on 3 tasks": self._straight(stream, parallelism=3, batch_rows=1 + rows // 24, **options),
            "restarted and upgraded, from 2 tasks to 3 to 1": self._restarted(stream, rows, **options),
        }
        if self._flink and not (self._only_new_operators and operators_in(stream) <= seen_on_flink):
            on_flink = {"parallelism": 2, "batch_rows": 1 + rows // 5, **self._flink}
            others["on Flink"] = self._straight(stream, **on_flink, **options)
            if first.rows.height:
                seen_on_flink.update(operators_in(stream))
        for way, other in others.items():
            try:
                left, right = (_sorted(each.rows) if any_order else each.rows for each in (first, other))
                assert_frame_equal(left, right, check_exact=not close, rel_tol=1e-9, abs_tol=1e-9)
                assert (other.summary.read, other.summary.set_aside) == (rows, first.summary.set_aside)
            except AssertionError as error:
                raise AssertionError(f"The job gave another result {way}: {error}") from None
        self.summary = first.summary
        return first.rows

    def _straight(self, stream, **options):
        batches = []
        summary = launch([(MemorySink(take=batches.append), stream._node)], Settings(**options), Control(warns=False))
        return Result(pl.concat(batches), summary)

    def _restarted(self, stream, rows, **options):
        """Checkpoint and fail after a third of the input, and again after two thirds.

        Each restart is an upgrade. In the middle run every step has a new branch that wants all its columns, so the
        steps get other numbers and carry other columns, and all have to keep their state through that.
        """
        batches = []
        own = [(MemorySink(take=batches.append), stream._node)]
        branches = [(_Spare(), plan.Operation(_Discard(), (node,))) for node in plan.upstream([stream._node])]
        with TemporaryDirectory() as folder:
            options |= {"batch_rows": 1 + rows // 9, "checkpoints": folder, "upgrade": True}
            for outputs, parallelism, until in [
                (own, 2, rows // 3),
                (branches + own, 3, 2 * rows // 3),
                (own, 1, None),
            ]:
                settings = Settings(parallelism=parallelism, **options)
                with LocalRun(outputs, None, settings, Control()) as job:
                    while not job.over and (until is None or job.summary.read < until):
                        job.round()
                    if job.over:
                        summary = job.end()
                        break
                    job.checkpoint()
        return Result(pl.concat(batches), summary)


def _sorted(rows):
    return rows.sort([name for name, dtype in rows.schema.items() if not dtype.is_nested()])
