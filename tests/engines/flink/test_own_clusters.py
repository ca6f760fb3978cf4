"""Clusters that a test has to itself."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from subprocess import PIPE, STDOUT

import polars as pl
import pytest
from clusters import running_cluster
from connectors import s3_server
from engines.flink.flink_support import Dawdle, ask, assert_same_rows, watched
from polars.testing import assert_frame_equal
from pyarrow.fs import FileSelector

import wakeline as wl
from wakeline.demo import HARBOUR, ZONES
from wakeline.engines.flink import distribution

pytestmark = [pytest.mark.server, pytest.mark.usefixtures("flink_allowed")]
s3 = s3_server.s3


def test_flink_recovers_from_kill_9_of_a_task_manager_with_every_row_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tracks = wl.read(HARBOUR).apply(Dawdle(tmp_path / "hurry")).tracks()
    outputs = {"motion/": tracks.motion(), "crossings.parquet": tracks.geofence(ZONES)}
    killed_at = []

    with running_cluster(tmp_path) as (address, processes):

        def kill(summary, control):
            if not killed_at and summary.read > 3000 and list(tmp_path.glob("motion/*.parquet")):
                os.kill(processes["taskmanager-0"], signal.SIGKILL)
                killed_at.append(summary.read)
                (tmp_path / "hurry").touch()

        options = {"checkpoints": "state", "checkpoint_every": "1s", "batch_rows": 300, "parallelism": 2}
        summary = watched(outputs, kill, engine="flink", cluster=address, **options)
        (job,) = ask(address, "jobs/overview")["jobs"]
        assert ask(address, f"jobs/{job['jid']}/checkpoints")["counts"]["restored"] >= 1
        assert (job["state"], ask(address, "overview")["taskmanagers"]) == ("FINISHED", 1)

    local = wl.run({f"local-{to}": stream for to, stream in outputs.items()})
    assert killed_at[0] < summary.read == local.read and summary.counts == local.counts
    assert_same_rows(pl.read_parquet("motion/*.parquet"), pl.read_parquet("local-motion/*.parquet"))
    assert_frame_equal(pl.read_parquet("crossings.parquet"), pl.read_parquet("local-crossings.parquet"))


JOB_IN_S3 = """
import sys, pathlib, wakeline as wl
from engines.flink.flink_support import Dawdle
motion = wl.read("s3://fleet/harbour.parquet").apply(Dawdle(pathlib.Path("hurry").absolute())).tracks().motion()
options = dict(checkpoints="s3://fleet/state", checkpoint_every="1s", parallelism=sys.argv[1], batch_rows=sys.argv[2])
print(motion.write("s3://fleet/out/", engine="flink", **options).status)
"""


def test_on_a_mini_cluster_with_everything_in_s3_sigterm_suspends_and_the_same_job_resumes(s3, tmp_path):
    if not list(Path(os.environ.get("FLINK_PLUGINS_DIR", tmp_path)).glob("*/flink-s3-fs-*.jar")):
        pytest.skip("FLINK_PLUGINS_DIR holds no S3 plugin for Flink")
    s3_server.put(s3, "fleet/harbour.parquet", Path(HARBOUR).read_bytes())
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}

    def start(*arguments):
        command = [sys.executable, "-c", JOB_IN_S3, *map(str, arguments)]
        return subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=PIPE, stderr=STDOUT, text=True)

    def parts():
        found = s3.get_file_info(FileSelector("fleet/out", allow_not_found=True))
        return [each.path for each in found if each.path.endswith(".parquet")]

    with start(1, 200) as job:
        while job.poll() is None and not parts():
            time.sleep(0.2)
        job.terminate()
        assert job.communicate()[0] == "suspended\n"
    (tmp_path / "hurry").touch()
    assert start(2, 8000).communicate()[0] == "finished\n"
    written = pl.concat(pl.read_parquet(s3.open_input_file(part).read()) for part in parts())
    assert_same_rows(written, wl.read(HARBOUR).tracks().motion().collect())


def test_a_cluster_in_process_mode_gives_the_same_rows(tmp_path, monkeypatch):
    options = distribution.python_options() | {"python.execution-mode": "process"}
    monkeypatch.setattr(distribution, "python_options", lambda: options)
    crossings = wl.read(HARBOUR).tracks().geofence(ZONES)
    there = crossings.collect(engine="flink", parallelism=1, batch_rows=5000, checkpoints=tmp_path)
    assert_frame_equal(there, crossings.collect(), check_exact=True)
