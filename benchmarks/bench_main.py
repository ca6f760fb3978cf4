"""The main jobs beside their fastest peers, each once in a new process, and the share of each that is serial."""

import json
import subprocess
import sys
import time
from collections import Counter
from statistics import median

from measure import HERE, rate
from ours import JOBS

import wakeline as wl

PEERS = {
    "geofence": ("SedonaDB", "DuckDB"),
    "motion": ("fastmob", "Polars", "DuckDB"),
    "stops": ("fastmob",),
    "encounters": ("SciPy",),
}


def main(bench):
    def timed(python, script, job, repeats):
        command = [python, HERE / script, job, bench.workload]
        return [json.loads(subprocess.check_output(command).splitlines()[-1]) for _ in range(repeats)]

    def seconds(runs, pick=min):
        return pick(run["seconds"] for run in runs)

    def described(runs):
        best, middle = (rate(bench.fixes / seconds(runs, pick)) for pick in (min, median))
        return f"{best} (median {middle}), {median(run['cpu_seconds'] for run in runs):.2f} CPU s"

    for job, names in PEERS.items():
        repeats = {name: 1 if name in ("SciPy", "DuckDB") else bench.repeats + 2 for name in names}
        peers = {name: timed(bench.peers_python, "peers.py", f"{job}-{name.lower()}", repeats[name]) for name in names}
        ours, fastest = (
            timed(sys.executable, "ours.py", job, bench.repeats + 2),
            min(peers, key=lambda n: seconds(peers[n])),
        )
        best, middle = (seconds(peers[fastest], pick) / seconds(ours, pick) for pick in (min, median))
        faults = f"{median(run['page_faults'] for run in ours):,} page faults"
        theirs = f"{fastest} {described(peers[fastest])}"
        bench.report(job, f"{described(ours)}, {faults}; {theirs}; **{best:.1f}×** (medians {middle:.1f}×)")
    for name, job in JOBS.items():
        share = min(serial_share(job(wl.read(bench.positions).tracks(), bench.zones)) for _ in range(3))
        bounds = (f"{1 / (share + (1 - share) / cores):.1f}× on {cores}" for cores in (8, 32))
        bench.report(f"{name}, serial share", f"{share:.0%}, which allows {' and '.join(bounds)} cores")


def serial_share(stream):
    """The share of a job's CPU time that more cores cannot divide: all but decoding, and the stages with many tasks."""
    from unittest.mock import patch

    from wakeline.connectors.files.parquet import ParquetFile
    from wakeline.engines.local.rounds import Rounds

    divisible = Counter()
    decode, begin, pull, shared = ParquetFile.rows, Rounds._begin, Rounds._pull, {}

    def decoding(*arguments):
        started, rows = time.thread_time(), decode(*arguments)
        divisible["decoding"] += time.thread_time() - started
        return rows

    def beginning(rounds, stage):
        work = begin(rounds, stage)
        shared.update(dict.fromkeys(work.values(), len(work) > 1))
        return work

    def pulling(rounds, sender, emitted):
        started, result = time.thread_time(), pull(rounds, sender, emitted)
        divisible[emitted] += (time.thread_time() - started) * shared[emitted]
        return result

    with patch.object(ParquetFile, "rows", decoding), patch.multiple(Rounds, _begin=beginning, _pull=pulling):
        started = time.process_time()
        stream.collect(parallelism=2)
        return 1 - divisible.total() / (time.process_time() - started)
