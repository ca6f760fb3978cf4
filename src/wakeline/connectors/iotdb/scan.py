"""The readers of finite input. The engine resumes one by reading it again, so each gives its rows in a fixed order."""

from collections.abc import Callable

import polars as pl

from wakeline.connectors.iotdb.connection import Connection
from wakeline.connectors.iotdb.ranges import Range, Ranges
from wakeline.connectors.iotdb.server import TimeBounded
from wakeline.connectors.outages import Unreachable
from wakeline.contracts.source import Chunk, Position, Reader
from wakeline.errors import WakelineError
from wakeline.units import BEGINNING, END


class TableScan(Reader):
    """`by_event_time` says that the job's event time is the table's time, so rows can flow as they are read."""

    def __init__(self, source: TimeBounded, connection: Connection, ranges: Ranges, by_event_time: bool) -> None:
        self._source, self._connection, self._ranges, self._by_event_time = source, connection, ranges, by_event_time
        ranges.pending = [Range(*source.bounds(connection.tick))]
        self._read = 0

    def poll(self) -> Chunk | None:
        while self._ranges.pending:
            if (rows := self._source.retried(self._ranges.step)) is not None:
                self._read += rows.height
                return Chunk(rows)
        return None

    def position(self) -> Position:
        return None

    def earliest(self) -> int:
        if not self._by_event_time:
            return BEGINNING
        pending = self._ranges.pending
        return min(max(pending[0].first * self._connection.tick // 1000, BEGINNING), END - 1) if pending else END - 1

    def progress(self) -> float | None:
        return self._read / max(1, self._read + sum(each.rows or 0 for each in self._ranges.pending))

    def close(self) -> None:
        self._connection.close()


class QueryScan(Reader):
    """One query, page by page. After an outage it is run again, and the rows that were read are skipped.

    A row that has been added or deleted among those moves the last of them, so that one is compared.
    """

    def __init__(
        self,
        source: TimeBounded,
        connection: Connection,
        sql: str,
        finish: Callable[[pl.DataFrame], pl.DataFrame] = pl.DataFrame.clone,
    ) -> None:
        self._source, self._connection, self._sql, self._finish = source, connection, sql, finish
        self._pages, self._read, self._to_skip = connection.pages(sql), 0, 0
        self._last = pl.DataFrame()

    def poll(self) -> Chunk | None:
        page = self._source.retried(self._next_page)
        return None if page is None else Chunk(self._finish(page))

    def position(self) -> Position:
        return None

    def close(self) -> None:
        self._connection.close()

    def _next_page(self) -> pl.DataFrame | None:
        try:
            for page in self._pages:
                if 0 < self._to_skip <= page.height and not page.slice(self._to_skip - 1, 1).equals(self._last):
                    break
                rows, self._to_skip = page.slice(self._to_skip), max(0, self._to_skip - page.height)
                if rows.height:
                    self._read, self._last = self._read + rows.height, rows.tail(1)
                    return rows
        except Unreachable:
            self._pages, self._to_skip = self._connection.pages(self._sql), self._read
            raise
        if self._to_skip:
            raise WakelineError(f"{self._source}: its rows changed during an outage. Run the job again.")
        return None
