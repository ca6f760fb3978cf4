"""What passes between wakeline and a worker process."""

from __future__ import annotations

from typing import Any, NamedTuple, TypeAlias

EVERY_ROW = -1
"""The row number of work on constants, which is done once for all rows."""


class Constant(NamedTuple):
    value: Any


class Column(NamedTuple):
    """The next of the request's columns, counting from the left of the whole call."""


class Call(NamedTuple):
    """Calls within a call hand on their values in memory, with no WKB in between."""

    function: str
    arguments: tuple[Argument, ...]


Argument: TypeAlias = Call | Constant | Column


class Request(NamedTuple):
    """Values are plain Python ones: bytes for text and WKB, and integers for times, as Polars stores them."""

    call: Call
    columns: list[list[Any]]
    rows: int


class Reply(NamedTuple):
    values: list[Any]
    failures: dict[int, str]
    """The reason, by row number."""


class Death(NamedTuple):
    """The answer to a request that ended the process. The worker is ready for another."""

    row: int
    reason: str
    fresh: bool
    """The process had done nothing else, so no earlier row can have damaged it."""
