import errno
import os
import random
import signal
import subprocess
import sys
import time
from contextlib import closing
from itertools import count, islice
from pathlib import Path

import polars as pl
import pytest
from harness import strip, timeline, track
from polars.testing import assert_frame_equal

import wakeline as wl
from wakeline.checkpoints.stored import Checkpoint
from wakeline.connectors import sink_for
from wakeline.demo import HARBOUR, ZONES
from wakeline.engines.local.engine import LocalRun
from wakeline.runtime.control import Control
from wakeline.runtime.settings import Settings


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def started(stream, to="out/", **options):
    return LocalRun([(sink_for(to), stream._node)], None, Settings(checkpoints="state", **options), Control())


def suspend(stream, after_rows, to="out/", **options):
    with started(stream, to, **options) as job:
        while job.summary.read < after_rows:
            job.round()
        job.checkpoint()


def stored():
    return {str(path): path.read_bytes() for path in Path().rglob("*") if path.is_file() and path.name != "lock"}


def assert_same_rows(found, expected):
    assert_frame_equal(found, expected, check_row_order=False, check_exact=True)


@pytest.mark.parametrize("after_rows", [1, 2, 3])
def test_a_restart_repeats_no_entry(after_rows):
    stream = track((0, 0, 0), (50, 0.005, 0), (55, 0.0055, 0), (100, 0.01, 0)).geofence(strip(0.004, 0.006))
    suspend(stream, after_rows, batch_rows=1)
    stream.write("out/", checkpoints="state")
    assert timeline(pl.read_parquet("out/*.parquet")) == [("enter", 40), ("exit", 60)]


def test_a_finished_job_is_not_run_twice():
    stream = wl.read(HARBOUR).tracks()
    first, files = stream.write("out/", checkpoints="state"), stored()
    again = stream.write("out/", checkpoints="state")
    assert (again.status, again.read, again.written, stored()) == ("already finished", first.read, first.written, files)


def test_collect_resumes_with_all_its_rows():
    stream = wl.read(HARBOUR).tracks().motion()
    suspend(stream, 10_000, Path("state/collected.parquet"), batch_rows=2000)
    assert_frame_equal(stream.collect(checkpoints="state"), stream.collect(), check_exact=True)


def test_leaving_a_loop_loses_no_row():
    stream, seen = wl.read(pl.DataFrame({"n": range(100)})), set()
    for rounds in (3, None):
        with closing(stream.batches(checkpoints="state", checkpoint_every="1ms", batch_rows=5)) as batches:
            seen |= {n for batch in islice(batches, rounds) for n in batch["n"]}
    assert seen == set(range(100))


def test_a_table_with_other_values_is_refused():
    table = pl.DataFrame({"id": ["a", "b"], "speed": [1.5, 2.5]})
    wl.read(table).collect(checkpoints="state")
    assert wl.read(pl.concat(table.iter_slices(1))).collect(checkpoints="state").equals(table)
    with pytest.raises(wl.WakelineError, match="has changed"):
        wl.read(table.with_columns(speed=pl.col("speed") + 1)).collect(checkpoints="state")


def test_checkpoints_inside_an_output_folder_are_not_read_as_data():
    wl.read(pl.DataFrame({"n": [1, 2]})).write("out/", checkpoints="out/state")
    assert wl.read("out/").collect().to_dicts() == [{"n": 1}, {"n": 2}]


def test_a_changed_input_is_refused():
    day = pl.read_parquet(HARBOUR)
    day.write_parquet("in.parquet")
    suspend(wl.read("in.parquet"), 5000, batch_rows=2000)
    day[1:].write_parquet("in.parquet")
    with pytest.raises(wl.WakelineError, match=r"in\.parquet has changed"):
        wl.read("in.parquet").write("out/", checkpoints="state")


def test_a_damaged_checkpoint_is_refused_or_harmless():
    stream = wl.read(HARBOUR).tracks().motion()
    suspend(stream, 5000, batch_rows=2000)
    file = Path("state/checkpoint.zip")
    whole = file.read_bytes()
    at = len(whole) // 2
    for damaged in (b"", whole[:at], whole[:at] + bytes(byte ^ 1 for byte in whole[at : at + 300]) + whole[at + 300 :]):
        file.write_bytes(damaged)
        files = stored()
        with pytest.raises(wl.WakelineError, match="is damaged"):
            stream.write("out/", checkpoints="state")
        assert stored() == files


def test_a_second_process_is_refused():
    with started(wl.read(HARBOUR).tracks()):
        command = [sys.executable, "-m", "wakeline", "tracks", HARBOUR, "-o", "out/", "--checkpoints", "state"]
        second = subprocess.run(command, capture_output=True, text=True)
    assert (second.returncode, "another process is running" in second.stderr) == (1, True)


@pytest.mark.parametrize("to", ["out/", "out.parquet"])
def test_a_full_disk_at_each_step_of_a_commit_loses_and_repeats_nothing(to, monkeypatch):
    stream = wl.read(pl.read_parquet(HARBOUR).head(900)).tracks().motion()
    expected = stream.collect()
    for failing in count():
        calls = count()

        def or_fail(function, calls=calls, failing=failing):
            def call(*arguments, **named):
                if next(calls) == failing:
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                return function(*arguments, **named)

            return call

        os.mkdir(str(failing))
        os.chdir(str(failing))
        with monkeypatch.context() as patch:
            for owner, name in [(os, "fsync"), (os, "replace"), (os, "rename"), (Checkpoint, "dump")]:
                patch.setattr(owner, name, or_fail(getattr(owner, name)))
            try:
                suspend_then_finish(stream, to)
                break
            except wl.WakelineError as error:
                assert "no space left on device" in str(error).lower()
        stream.write(to, checkpoints="state", parallelism=3)
        assert_same_rows(pl.read_parquet(to + "*.parquet" if to.endswith("/") else to), expected)
        os.chdir("..")
    assert failing >= 12


def suspend_then_finish(stream, to):
    with started(stream, to, batch_rows=500) as job:
        while not job.over:
            job.round()
            job.checkpoint()
        job.end()


def command(parallelism, output="out/"):
    arguments = ["geofence", HARBOUR, "--zones", ZONES, "-o", output, "--checkpoints", "state", "--batch-rows", "40"]
    arguments += ["--checkpoint-every", "50ms", "--parallelism", str(parallelism)]
    return subprocess.Popen([sys.executable, "-m", "wakeline", *arguments], stderr=subprocess.PIPE, text=True)


def wait_for_progress(process):
    def progress():
        file = Path("state/checkpoint.zip")
        return Checkpoint.load(file).totals["read"] if file.exists() else 0

    before = progress()
    while progress() == before and process.poll() is None:
        time.sleep(0.01)


@pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")
def test_killing_the_command_at_random_moments_changes_no_row():
    moments, killed = random.Random(3), 0
    for parallelism in (1, 3, 2, 4):
        with command(parallelism) as process:
            wait_for_progress(process)
            time.sleep(moments.uniform(0, 0.12))
            process.kill()
        killed += process.returncode == -signal.SIGKILL
    wl.read(HARBOUR).tracks().geofence(ZONES).write("out/", checkpoints="state")
    assert killed >= 3
    assert_same_rows(pl.read_parquet("out/*.parquet"), wl.read(HARBOUR).tracks().geofence(ZONES).collect())


@pytest.mark.skipif(os.name != "posix", reason="it sends POSIX signals")
def test_ctrl_c_and_sigterm_suspend_with_a_last_checkpoint():
    for stop in (signal.SIGINT, signal.SIGTERM):
        with command(2, "out.parquet") as process:
            wait_for_progress(process)
            process.send_signal(stop)
            said = process.stderr.read()
        read = Checkpoint.load(Path("state/checkpoint.zip")).totals["read"]
        assert (process.returncode, f"{read:,} rows read" in said, "Suspended" in said) == (0, True, True)
        assert not Path("out.parquet").exists()
    stream = wl.read(HARBOUR).tracks().geofence(ZONES)
    stream.write("out.parquet", checkpoints="state")
    assert_frame_equal(pl.read_parquet("out.parquet"), stream.collect(), check_exact=True)


def test_state_is_released_when_objects_fall_silent():
    times = pl.select(pl.datetime(2024, 6, 1, time_zone="UTC") + pl.duration(seconds=pl.int_range(100_000))).to_series()
    table = pl.DataFrame({"id": range(100_000), "time": times, "lon": 0.005, "lat": 0.0})
    stream = wl.read(table).tracks(max_gap="600s", forget_after="600s").motion().geofence(strip(0, 1))
    sizes = []
    for rows in (10_000, 99_000):
        suspend(stream, rows, batch_rows=1000)
        sizes.append(Path("state/checkpoint.zip").stat().st_size)
    held = Checkpoint.load(Path("state/checkpoint.zip")).tables[2]["runs.keys"].height
    assert 600 <= held <= 660
    assert sizes[1] == pytest.approx(sizes[0], rel=0.1)
