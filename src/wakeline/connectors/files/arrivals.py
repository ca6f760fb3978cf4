"""Telling that a file in a followed folder is complete. Only its writer knows, so this goes by signs."""

import os
import re
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import IO

from wakeline.connectors.files.packing import bare_name
from wakeline.connectors.files.storage import Store

_ENDINGS = (b"\n", b"\r", b"\n\0", b"PAR1", b"}", b"]", b">")
_NO_ENDING = (".zip", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".pb")
_LONGER_IF_CUT = 5


def is_complete(store: Store, path: str, stamp: tuple[int, int], settle: float) -> bool:
    """It has not changed for a while, which is longer if it ends in the middle of a line, and no writer has it open."""
    size, age = stamp[0], abs(time.time() - stamp[1] / 1e9)
    if not size or not store.local(path):
        return bool(size)  # An object in S3 appears whole.
    if age < settle:
        return False
    try:
        with store.read(path) as file:
            file.seek(max(0, size - 4))
            whole = file.read().endswith(_ENDINGS) or bare_name(path) != path or path.lower().endswith(_NO_ENDING)
            return (whole or age >= _LONGER_IF_CUT * settle) and not _has_writer(file)
    except OSError:  # It has just gone, or is not yet ours to read.
        return False


def _has_writer(file: IO[bytes]) -> bool:
    """Linux refuses a lease on a file that is open for writing. It tells only the file's owner, and root."""
    with suppress(ImportError, AttributeError, OSError):
        import fcntl

        # A writer that comes during the lease is announced by a signal, and the usual one would end the process.
        fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
        try:
            fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except BlockingIOError:
            return not _is_shared(file)
    return False


def _is_shared(file: IO[bytes]) -> bool:
    """A network's file system may refuse any lease."""
    device = os.fstat(file.fileno()).st_dev
    mount = rf"(?m)^\d+ \d+ {os.major(device)}:{os.minor(device)} .* - (nfs|cifs|smb)"
    return bool(re.search(mount.encode(), Path("/proc/self/mountinfo").read_bytes()))
