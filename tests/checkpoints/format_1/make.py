"""How the archives were made: `PYTHONPATH=RELEASE/src:RELEASE/tests python make.py JOB`.

It runs on release 0.1.0, so its imports are that release's.
"""

import shutil
import sys
import time
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import jobs
from wakeline.engines.control import Control
from wakeline.engines.launch import launch
from wakeline.engines.settings import Settings

from wakeline.connectors import sink_for
from wakeline.engines.local.engine import LocalRun

(name,) = sys.argv[1:]
job_outputs = getattr(jobs, name)(killed=True)
rows = jobs.before_the_cut(jobs.fleet()).height
options = {"checkpoints": "state", "checkpoint_every": "1h", "parallelism": 2, "batch_rows": 6}
archive = Path(__file__).resolve().with_name(name)

with TemporaryDirectory() as folder, chdir(folder):
    outputs = [(sink_for(to), stream._node) for to, stream in job_outputs.items()]
    if name in ("flink", "served"):
        control = Control(lambda summary: setattr(control, "stopping", summary.read == rows))
        launch(outputs, Settings(**options, **{"engine": "flink"} if name == "flink" else {"serve": 0}), control)
    else:
        with LocalRun(outputs, None, Settings(**options), Control()) as job:
            while job.summary.read < rows:
                job.round()
            time.sleep(0.5)
            job.round() if name == "live" else None
            job._commit = lambda checkpoint: None  # killed after saving, so its tokens are yet to be committed
            job.checkpoint()
    Path("state/lock").unlink(missing_ok=True)
    shutil.make_archive(str(archive), "zip")
