"""Starts MEOS once, and serves requests from a fork of itself. When MEOS ends that, another takes milliseconds."""

import gc
import os
import pickle
import resource
import signal
import sys
import tempfile
from contextlib import suppress
from multiprocessing.connection import Connection

from wakeline.meos import catalogue
from wakeline.meos.protocol import EVERY_ROW, Death
from wakeline.meos.worker import columns, library
from wakeline.meos.worker.evaluation import answer
from wakeline.meos.worker.library import BUSY, ROW, SERVED, progress

_MOST_MEMORY = 8 << 30
_MOST_GROWTH = 48 << 20
_RETIRED = 75
_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024


def supervise(connection: Connection, most_seconds: float) -> None:
    library.start()
    catalogue.entries()
    columns.release()  # This loads the kernel, so that no fork has to.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(ValueError):  # It is lower already, or this is macOS.
        resource.setrlimit(resource.RLIMIT_AS, (_MOST_MEMORY, resource.getrlimit(resource.RLIMIT_AS)[1]))
    # Before MEOS exits it prints why.
    with tempfile.TemporaryFile(buffering=0) as printed:
        os.dup2(printed.fileno(), 1)
        os.dup2(printed.fileno(), 2)
    gc.disable()
    while True:
        progress[BUSY] = progress[SERVED] = 0
        if not (child := os.fork()):
            os._exit(_serve(connection, most_seconds))
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if progress[BUSY]:
            reason = f"{library.function_at_work()}: {_cause(status, most_seconds)}"
            connection.send(Death(progress[ROW], reason, fresh=not progress[SERVED]))
        elif status != _RETIRED:
            return


def _serve(connection: Connection, most_seconds: float) -> int:
    """Answer until the connection closes, or memory has grown: some functions leak, and an ended process cannot."""
    limit = _peak_memory() + _MOST_GROWTH
    with suppress(EOFError, ConnectionError):
        while _peak_memory() < limit:
            request = connection.recv()
            os.ftruncate(2, os.lseek(2, 0, os.SEEK_SET))
            progress[ROW], progress[BUSY] = EVERY_ROW, 1
            signal.setitimer(signal.ITIMER_PROF, most_seconds)
            reply = pickle.dumps(answer(request))
            columns.release()
            signal.setitimer(signal.ITIMER_PROF, 0)
            progress[BUSY] = 0
            progress[SERVED] += 1
            connection.send_bytes(reply)
        return _RETIRED
    return 0


def _peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _PEAK_UNIT


def _cause(status: int, most_seconds: float) -> str:
    if status == -signal.SIGPROF:
        return f"MEOS was stopped after {most_seconds:g} s"
    printed = os.pread(2, 4096, 0).decode(errors="replace").strip().partition("\n")[0]
    if status < 0 and (not printed or status == -signal.SIGABRT):
        return f"MEOS crashed ({signal.strsignal(-status)})"
    return printed or f"MEOS exited with status {status}"


if __name__ == "__main__":
    supervise(Connection(int(sys.argv[1])), float(sys.argv[2]))
