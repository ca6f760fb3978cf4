"""The worker processes: started when first needed, given pieces of a batch, and replaced when they end.

Nothing here may call Polars: all its threads can be in an expression, waiting for this code.
"""

import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path
from queue import LifoQueue
from typing import NamedTuple

import numpy as np
import pyarrow as pa

import wakeline
from wakeline.errors import WakelineError, import_extra
from wakeline.meos.plain import from_plain, to_plain
from wakeline.meos.protocol import EVERY_ROW, Call, Death, Reply, Request

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
MOST_SECONDS = 60.0
"""Of processor time, for one row."""


class Answer(NamedTuple):
    results: pa.Array
    failures: dict[int, str]
    """The reason, by row number."""


@cache
def library_folder() -> Path:
    """Where MEOS is installed. It is looked for, and not loaded."""
    found = find_spec("_meos_cffi")
    if not found or not found.origin:
        import_extra("_meos_cffi", "meos")
    assert found and found.origin
    return Path(found.origin).parent


class Worker:
    """It runs a module of ours, so the user's script is not imported again, and ends when its connection closes."""

    def __init__(self, most_seconds: float = MOST_SECONDS) -> None:
        self._most_seconds = most_seconds
        self._process: subprocess.Popen[bytes] | None = None

    def answer(self, call: Call, columns: list[pa.Array], count: int) -> Answer:
        """A row is blamed for a death only if it causes one alone, in a process that has done nothing else."""
        waiting, places = [np.arange(count)], np.full(count, -1)
        parts: list[pa.Array] = []
        failures: dict[int, str] = {}
        while waiting:
            rows = waiting.pop()
            given = [to_plain(column if len(rows) == count else column.take(rows)) for column in columns]
            outcome = self._ask(Request(call, given, len(rows)))
            if isinstance(outcome, Reply):
                results = from_plain(outcome.results)
                places[rows] = sum(map(len, parts)) + np.arange(len(results))
                parts.append(results)
                for place, reason in outcome.failures.items():
                    failures |= dict.fromkeys(rows.tolist() if place == EVERY_ROW else [int(rows[place])], reason)
            elif len(rows) > 1 and outcome.row != EVERY_ROW:
                others = np.array_split(np.delete(rows, outcome.row), min(2, len(rows) - 1))
                waiting += [*others, rows[[outcome.row]]]
            elif outcome.fresh:
                failures |= dict.fromkeys(rows.tolist(), outcome.reason)
            else:
                waiting.append(rows)
        if parts and len(parts[0]) == count:
            return Answer(parts[0], failures)
        results = pa.concat_arrays(parts).take(pa.array(places, mask=places < 0)) if parts else pa.nulls(count)
        return Answer(results, failures)

    def close(self) -> None:
        if self._process:
            self._connection.close()
            with suppress(OSError):  # It has ended by itself.
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()
            self._process = None

    def _ask(self, request: Request) -> Reply | Death:
        """A worker that was ended from outside is started again."""
        for _ in range(3):
            try:
                if not self._process:
                    self._start()
                self._connection.send(request)
                outcome: Reply | Death = self._connection.recv()
                return outcome
            except (EOFError, ConnectionError):
                self.close()
            except BaseException:
                self.close()  # Its answer would be taken for that to the next request.
                raise
        raise WakelineError("MEOS's worker process does not start. To see why, run: python -c 'import pymeos_cffi'")

    def _start(self) -> None:
        ours, theirs = socket.socketpair()
        folders = [str(Path(wakeline.__file__).parents[1]), str(library_folder())]
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", "wakeline.meos.worker", str(theirs.fileno()), str(self._most_seconds)],
                env=os.environ | {"PYTHONPATH": os.pathsep.join(folders), "OPENBLAS_NUM_THREADS": "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # Ctrl-C is for the job, which may still need MEOS to finish.
            )
        ours.setblocking(True)
        self._connection = Connection(ours.detach())


class Pool:
    def __init__(self) -> None:
        self.threads = ThreadPoolExecutor(2 * CORES, "wakeline-meos")
        self._idle: LifoQueue[Worker] = LifoQueue()
        for _ in range(CORES):
            self._idle.put(Worker())

    def answer(self, call: Call, columns: list[pa.Array], count: int) -> Answer:
        worker = self._idle.get()
        try:
            return worker.answer(call, columns, count)
        finally:
            self._idle.put(worker)


@cache
def pool(process: int) -> Pool:
    """The pool of the process with this id. A fork must not talk to its parent's workers."""
    return Pool()
