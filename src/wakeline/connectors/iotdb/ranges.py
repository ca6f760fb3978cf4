"""A table read in ranges of time. Each is one short query, so it can be asked again, and the server sorts nothing."""

from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from wakeline.connectors.iotdb.connection import Connection
from wakeline.connectors.iotdb.server import between
from wakeline.connectors.iotdb.table import Table, quoted

_UNITS = {1_000_000: "ms", 1000: "us", 1: "ns"}
_BINS = 1024


class Range(NamedTuple):
    """Both ends are included, and in the server's unit."""

    first: int
    last: int
    rows: int | None = None


class Ranges:
    """What is still to be read, in time order. A step that raises `Unreachable` has changed nothing."""

    def __init__(self, connection: Connection, table: Table, selected: str, page_rows: int) -> None:
        self._connection, self._table, self._selected, self._page_rows = connection, table, selected, page_rows
        self.pending: list[Range] = []

    def step(self) -> pl.DataFrame | None:
        """Read the first range, sorted by time and tags, or else cut it into smaller ones."""
        first, last, rows = self.pending[0]
        time = quoted(self._table.time)
        if rows is None:
            counted = f"CAST(min({time}) AS INT64), CAST(max({time}) AS INT64), count(*)"
            found = Range(*self._connection.query_once(f"SELECT {counted} {self._within(first, last)}").row(0))
            self.pending[:1] = [found] if found.rows else []
        elif rows > self._page_rows and first < last:
            self.pending[:1] = self.joined(self.counts(first, last, (last - first) // _BINS + 1))
        else:
            page = self._connection.query_once(f"SELECT {self._selected} {self._within(first, last)}")
            del self.pending[0]
            tags = [name for name in page.columns if name in self._table.having("TAG")]
            return page.sort(self._table.time, *tags)
        return None

    def counts(self, first: int, last: int, width: int) -> list[Range]:
        """The bins that have rows. They start at multiples of `width`."""
        start = f"CAST(date_bin({width}{_UNITS[self._connection.tick]}, {quoted(self._table.time)}) AS INT64)"
        bins = self._connection.query_once(f"SELECT {start}, count(*) {self._within(first, last)} GROUP BY 1").rows()
        return [Range(max(start, first), min(start + width - 1, last), rows) for start, rows in sorted(bins)]

    def joined(self, bins: Iterable[Range]) -> list[Range]:
        """Neighbours as one, while they fit in a page."""
        ranges: list[Range] = []
        for each in bins:
            if ranges and (rows := (ranges[-1].rows or 0) + (each.rows or 0)) <= self._page_rows:
                ranges[-1] = Range(ranges[-1].first, each.last, rows)
            else:
                ranges.append(each)
        return ranges

    def _within(self, first: int, last: int) -> str:
        return f"FROM {self._table.name} {between(quoted(self._table.time), first, last)}"
