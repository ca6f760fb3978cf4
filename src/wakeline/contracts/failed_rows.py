"""How code inside a Polars expression tells of rows for which it had to give null.

Polars calls such code on threads of its own, which know nothing of the step or the job, so the way out is
one for the whole process.
"""

import threading
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from wakeline.errors import WakelineWarning

_lock = threading.Lock()
_listeners: dict[object, Counter[str]] = {}


@contextmanager
def counted() -> Iterator[Counter[str]]:
    """Count by reason, instead of warning. Where several of these are open, just one counts each row."""
    listener, counts = object(), Counter[str]()
    with _lock:
        _listeners[listener] = counts
    try:
        yield counts
    finally:
        with _lock:
            del _listeners[listener]


def report(reason: str, rows: int, example: str) -> None:
    """`reason` is one of a few fixed phrases, and `example` the whole message for one of the rows."""
    with _lock:
        if _listeners:
            next(reversed(_listeners.values()))[reason] += rows
            return
    warnings.warn(f"Null in {rows:,} {'row' if rows == 1 else 'rows'}: {example}", WakelineWarning, stacklevel=2)
