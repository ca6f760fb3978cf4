"""A job's latest results as server-sent events. The job only appends; each client keeps its own place."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from itertools import groupby, takewhile
from threading import Lock
from typing import NamedTuple

import polars as pl

from wakeline.columns import stack
from wakeline.formats.writing import encode
from wakeline.runtime.outputs import MOST_ROWS_SHOWN

_PAUSE, _MOST_ROWS_AT_ONCE, _PAUSES_TO_A_HEARTBEAT = 0.1, 2000, 150


class _Batch(NamedTuple):
    end: int
    """The number of its last row. Results are numbered from 1, over all outputs."""
    output: str
    rows: pl.DataFrame


class Results:
    def __init__(self) -> None:
        self.count, self.over = 0, False
        self._batches: deque[_Batch] = deque()
        self._lock = Lock()

    def add(self, output: str, count: int, last_rows: pl.DataFrame) -> None:
        with self._lock:
            self.count += count
            self._batches.append(_Batch(self.count, output, last_rows))
            while self._batches[0].end <= self.count - MOST_ROWS_SHOWN:
                self._batches.popleft()

    async def events(self, seen: int, most_behind: int, output: str | None) -> AsyncIterator[str]:
        """The results after number `seen`, until the job ends. A client that falls behind is told what it missed."""
        yield ": connected\n\n"
        quiet = 0
        while not (self.over and seen == self.count):
            with self._lock:
                first = max(seen, self.count - most_behind)
                until = self.count if self.over else min(self.count, first + _MOST_ROWS_AT_ONCE)
                batches = list(takewhile(lambda batch: batch.end > first, reversed(self._batches)))  # noqa: B023
            text = f'event: skipped\ndata: {{"rows":{first - seen}}}\n\n' if first > seen else ""
            text += await asyncio.to_thread(_encoded, batches[::-1], first, until, output) if batches else ""
            seen, quiet = until, 0 if text else quiet + 1
            if text or quiet % _PAUSES_TO_A_HEARTBEAT == 0:
                yield text or ": still here\n\n"
            await asyncio.sleep(_PAUSE)
        yield "event: end\ndata: {}\n\n"


def _encoded(batches: list[_Batch], after: int, until: int, only: str | None) -> str:
    events = []
    for output, run in groupby(batches, lambda batch: batch.output):
        same = list(run)
        rows = stack([batch.rows for batch in same])
        before = same[-1].end - rows.height
        first = max(after, before)
        if only in (None, output) and first < until:
            lines = encode("json", rows.slice(first - before, until - first))
            events += [f"id: {number}\ndata: {line}\n\n" for number, line in enumerate(lines.to_list(), first + 1)]
    return "".join(events)
