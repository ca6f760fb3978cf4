"""Jobs that run beside a test, and rows to send through servers."""

import json
import shutil
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta
from datetime import time as clock
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest
from connectors.servers import Missing
from feeds import Posing

import wakeline as wl
from wakeline.api.launch import launch
from wakeline.connectors import sink_for
from wakeline.engines.local.engine import LocalRun
from wakeline.runtime.control import Control
from wakeline.runtime.settings import Settings

DEMO = Path(wl.__file__).parent / "demo"
HARBOUR, ZONES = DEMO / "harbour.parquet", DEMO / "zones.geojson"
REFUSING = pytest.mark.filterwarnings("ignore:.*refused \\d+ row")
AWKWARD = ['it\'s "quoted"', "'); DROP TABLE x; --", "a,b\r\nc\\d", "\\.", "100%s ø 船"]

EVERY_TYPE = pl.DataFrame(
    {
        "n": [1, 2, 3],
        "small": pl.Series([-(2**15), None, 7], dtype=pl.Int16),
        "medium": pl.Series([2**31 - 1, None, 0], dtype=pl.Int32),
        "large": [2**63 - 1, None, -(2**63)],
        "single": pl.Series([0.1, None, -2.5], dtype=pl.Float32),
        "double": [0.1 + 0.2, None, 5e-324],
        "flag": [True, None, False],
        "text": ["".join(AWKWARD), None, "plain"],
        "bytes": [b"\x00\xff\\\x00", None, b"\x01"],
        "moment": [datetime(2024, 6, 1, 12, 0, 0, 123456, UTC), None, datetime(1971, 1, 1, tzinfo=UTC)],
        "day": [date(2024, 2, 29), None, date(1980, 1, 1)],
    }
)
"""The types that `schema` can declare."""
MORE_TYPES = pl.DataFrame(
    {
        "local": [datetime(2024, 6, 1, 12, 0, 0, 5), None, datetime(1900, 1, 1)],
        "clock": [clock(23, 59, 59, 999999), None, clock(0)],
        "span": [timedelta(days=400, microseconds=1), None, timedelta(seconds=-1.5)],
        "money": pl.Series([Decimal("12345678901234567890.12"), None, Decimal("-0.01")], dtype=pl.Decimal(30, 2)),
        "odd": [float("nan"), float("inf"), float("-inf")],
        "blank": ["", None, " "],
    }
)


class Interrupted(Posing):
    """After its first poll, it is silent until a file exists."""

    until: Path

    def open(self, split, position, layout):
        reader = super().open(split, position, layout)
        poll = reader.poll
        reader.poll = lambda: poll() if not reader.done or self.until.exists() else time.sleep(0.02) or wl.Chunk()
        return reader


def serve(server):
    """The body of a fixture."""
    try:
        with server:
            yield server
    except Missing as reason:
        pytest.skip(str(reason))


def numbered(numbers):
    return [json.dumps({"n": n}) for n in numbers]


def until(condition, job=None):
    """Wait for it, unless the job, a process or a thread's future, ends first."""
    deadline = time.monotonic() + 240
    while not condition():
        if isinstance(job, subprocess.Popen):
            assert job.poll() is None, job.stderr.read()
        elif job:
            assert not job.done(), job.result()
        assert time.monotonic() < deadline
        time.sleep(0.05)


@contextmanager
def running(stream, to, **settings):
    """The future of a job on a thread. Leaving stops it, as Ctrl-C would."""
    control = Control(warns=False)
    with ThreadPoolExecutor(1) as pool:
        settings = Settings(**{"checkpoint_every": 0.1} | settings)
        job = pool.submit(launch, [(sink_for(to), stream._node)], settings, control)
        try:
            yield job
        finally:
            control.stopping = True
        job.result()


@contextmanager
def killed_afterwards(source, to, checkpoints, **options):
    """A process that copies rows. Leaving sends it SIGKILL."""
    script = f"import wakeline as wl; wl.read({source!r}, **{options!r})"
    script += f".write({to!r}, checkpoints={str(checkpoints)!r}, checkpoint_every='100ms')"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def in_folder(folder, column="n"):
    parts = sorted(folder.glob("*.parquet"))
    return sorted(pl.read_parquet(parts)[column]) if parts else []


def refused(summary, rejects, column="n"):
    """The count of rows written, and a column of the rows that were refused."""
    rows = pl.read_csv(rejects).filter(pl.col("reason").str.starts_with("refused: "))["row"]
    assert summary.set_aside.total() == summary.written[str(rejects)] == len(rows)
    return summary.written.total() - len(rows), sorted(json.loads(row)[column] for row in rows)


def suspended_after(rows, stream, to, **settings):
    """The summary of a job that is stopped once it has read so many rows, if it has not ended by then."""
    with LocalRun([(sink_for(to), stream._node)], None, Settings(checkpoint_every="1h", **settings), Control()) as job:
        deadline = time.monotonic() + 240
        while job.summary.read < rows and not job.over:
            assert time.monotonic() < deadline
            job.round()
        return job.end()


def refuses_an_older_checkpoint(to, folder):
    """A job writes 0 and 1, is suspended, and writes 2 and 3. Gives a function that runs it on its last checkpoint."""
    stream = wl.read(Interrupted(rows=pl.DataFrame({"n": range(4)}), each=2, until=folder / "more"))
    suspended_after(2, stream, to, checkpoints=folder / "state")
    shutil.copytree(folder / "state", folder / "older")
    (folder / "more").touch()
    stream.write(to, checkpoints=folder / "state")
    with pytest.raises(wl.WakelineError, match=r"rows from after this checkpoint|cannot resume"):
        stream.write(to, checkpoints=folder / "older")
    return lambda: stream.write(to, checkpoints=folder / "state")


def stored_text(checkpoints):
    """Everything in a job's checkpoints."""
    archives = [zipfile.ZipFile(path) for path in checkpoints.glob("*.zip")]
    assert archives
    return b"".join(archive.read(name) for archive in archives for name in archive.namelist()).decode("latin-1")


@contextmanager
def crashing_commit(sink_class, after):
    """A job fails at its first commit: once it is done if `after`, else before it is begun."""
    commit = sink_class.commit

    def crash(*arguments):
        if after:
            commit(*arguments)
        raise wl.WakelineError("crash")

    with pytest.MonkeyPatch.context() as patch, pytest.raises(wl.WakelineError, match="crash"):
        patch.setattr(sink_class, "commit", crash)
        yield
