"""The worker processes: started when first needed, given pieces of a batch, and replaced when they end."""

import os
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.util import find_spec
from multiprocessing.connection import Connection
from pathlib import Path
from queue import LifoQueue
from typing import Any

import wakeline
from wakeline.errors import WakelineError, import_extra
from wakeline.meos.protocol import EVERY_ROW, Death, Reply, Request

CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
MOST_SECONDS = 60.0
"""Of processor time, for one row."""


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

    def answer(self, request: Request) -> Reply:
        """A row is blamed for a death only if it causes one alone, in a process that has done nothing else."""
        reply = Reply([None] * request.rows, {})
        waiting = [list(range(request.rows))]
        while waiting:
            rows = waiting.pop()
            whole = len(rows) == request.rows
            columns = request.columns if whole else [[column[row] for row in rows] for column in request.columns]
            outcome = self._ask(Request(request.call, columns, len(rows)))
            if isinstance(outcome, Reply):
                if whole:
                    return outcome
                for row, value in zip(rows, outcome.values, strict=True):
                    reply.values[row] = value
                reply.failures.update({rows[place]: reason for place, reason in outcome.failures.items()})
            elif len(rows) > 1 and outcome.row != EVERY_ROW:
                suspect, half = rows.pop(outcome.row), len(rows) // 2
                waiting += filter(None, [rows[half:], rows[:half], [suspect]])
            elif outcome.fresh:
                reply.failures.update(dict.fromkeys(rows, outcome.reason))
            else:
                waiting.append(rows)
        return reply

    def close(self) -> None:
        if self._process:
            self._connection.close()
            self._process.kill()
            self._process.wait()
            self._process = None

    def _ask(self, request: Request) -> Any:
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
                env=os.environ | {"PYTHONPATH": os.pathsep.join(folders)},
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

    def answer(self, request: Request) -> Reply:
        worker = self._idle.get()
        try:
            return worker.answer(request)
        finally:
            self._idle.put(worker)


@cache
def pool(process: int) -> Pool:
    """The pool of the process with this id. A fork must not talk to its parent's workers."""
    return Pool()
