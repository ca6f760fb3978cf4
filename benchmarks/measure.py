"""Timing and reporting, for every benchmark file.

A file defines `main(bench)` and calls `bench.report` for each figure. `python benchmarks/run.py NAME` runs
`bench_NAME.py`.
"""

import json
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

HERE = Path(__file__).parent

# A child's peak memory starts at its parent's, so a small process stands between the benchmark and what it measures.
_TIMER = """
import resource, subprocess, sys, time
started = time.perf_counter()
status = subprocess.call(sys.argv[2:])
figures = [time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss]
open(sys.argv[1], "w").write(str(figures))
sys.exit(status)
"""


@dataclass
class Bench:
    workload: Path
    """A folder with positions.parquet, positions.csv and zones.geojson."""
    peers_python: str
    """An interpreter that has the peers' libraries."""
    scratch: Path
    """An empty folder, removed afterwards."""
    repeats: int = 3

    @property
    def positions(self):
        return self.workload / "positions.parquet"

    @property
    def zones(self):
        return self.workload / "zones.geojson"

    @property
    def fixes(self):
        import pyarrow.parquet

        return pyarrow.parquet.read_metadata(self.positions).num_rows

    def seconds(self, job, repeats=None):
        """The best wall time of a function, after one run to warm the caches."""
        job()
        return min(self.once(job) for _ in range(repeats or self.repeats))

    def once(self, job):
        """The wall time of one call, until its result is in hand."""
        started = time.perf_counter()
        result = job()  # noqa: F841  (freeing it is not part of the job)
        return time.perf_counter() - started

    def in_turns(self, *timings):
        """The seconds that each function gives over several rounds, after one that warms the caches."""
        rounds = [[timing() for timing in timings] for _ in range(max(self.repeats, 3) + 1)]
        return list(zip(*rounds[1:], strict=True))

    def report_times(self, what, ours, peer_name, theirs):
        """Report two series of times, and how many times as long ours takes."""
        ratios = f"**{min(ours) / min(theirs):.2f}×** its time (medians: {median(ours) / median(theirs):.2f}×)"
        self.report(what, f"{best_and_median(ours)}; {peer_name} {best_and_median(theirs)}; {ratios}")

    def peer(self, job, repeats=None):
        """The best rate, in fixes a second, of a job in peers.py."""
        command = [self.peers_python, HERE / "peers.py", job, self.workload]
        outputs = (subprocess.check_output(command, text=True) for _ in range(repeats or self.repeats))
        return max(json.loads(output.splitlines()[-1])["fixes_per_second"] for output in outputs)

    def command(self, *arguments, **options):
        """Wall seconds and peak memory in bytes of a whole `wakeline` command."""
        return self.process(sys.executable, "-m", "wakeline", *arguments, **options)

    def process(self, *command, **options):
        """Wall seconds and peak memory in bytes of any program."""
        figures = self.scratch / "process.json"
        options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, **options}
        ran = subprocess.run([sys.executable, "-S", "-c", _TIMER, figures, *command], **options)
        if ran.returncode:
            raise RuntimeError(f"{command} failed: {(ran.stderr or b'').decode()[-2000:]}")
        seconds, peak = json.loads(figures.read_text())
        return seconds, peak * (1 if sys.platform == "darwin" else 1024)

    def report(self, what, figure):
        """Print one row of a Markdown table."""
        print(f"| {what} | {figure} |", flush=True)

    def compare(self, what, ours, peer_name, theirs):
        """Report two rates, in rows a second, and their ratio."""
        ratio = ours / theirs
        self.report(what, f"{rate(ours)}; {peer_name} {rate(theirs)}; **{ratio:{'.3g' if ratio < 999 else ',.0f'}}×**")


def best_and_median(seconds):
    return f"{min(seconds):.2f} s (median {median(seconds):.2f})"


def rate(per_second):
    return f"{per_second / 1e6:.3g} M/s" if per_second >= 1e5 else f"{per_second:,.0f}/s"
