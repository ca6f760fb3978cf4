"""Run the benchmark files, each in its own process, and print their figures as Markdown tables."""

import argparse
import importlib
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from measure import HERE, Bench


def main():
    known = sorted(path.stem.removeprefix("bench_") for path in HERE.glob("bench_*.py"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        help=f"any of: {', '.join(known)}; the default is all"
        ". NAME.PART, such as files.writing, runs one function of a file",
    )
    parser.add_argument("--workload", type=Path, required=True, help="a folder written by workload.py")
    parser.add_argument("--peers", required=True, help="the Python that has the peers' libraries")
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()

    if len(args.names) != 1:
        options = ["--workload", args.workload, "--peers", args.peers, "--repeats", str(args.repeats)]
        sys.exit(max(subprocess.call([sys.executable, __file__, name, *options]) for name in args.names or known))
    name, _, part = args.names[0].partition(".")
    print(f"\n| {name.capitalize()} | Measured |\n|---|---|", flush=True)
    with TemporaryDirectory() as scratch:
        bench = Bench(args.workload.resolve(), os.path.abspath(args.peers), Path(scratch), args.repeats)
        getattr(importlib.import_module(f"bench_{name}"), part or "main")(bench)


if __name__ == "__main__":
    main()
