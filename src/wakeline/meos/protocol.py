"""What passes between wakeline and a worker process."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

EVERY_ROW = -1
"""The row number of work on constants, which is done once for all rows."""


class Plain(NamedTuple):
    """A column as NumPy arrays, laid out as in Arrow. Times are integers, and text is bytes."""

    valid: Any
    values: Any = None
    """Numbers, or the bytes of all rows, or the `Plain` elements of all lists."""
    offsets: Any = None
    """Where each row's bytes or elements start, and then where the last row's end."""
    fields: Mapping[str, Plain] | None = None


class Constant(NamedTuple):
    value: Plain


class NextColumn(NamedTuple):
    """The next of the request's columns, counting from the left of the whole call."""


class Call(NamedTuple):
    """Calls within a call hand on their values in memory, with no WKB in between."""

    function: str
    arguments: tuple[Argument, ...]


Argument: TypeAlias = Call | Constant | NextColumn


class Request(NamedTuple):
    call: Call
    columns: list[Plain]
    rows: int


class Reply(NamedTuple):
    results: Plain
    """One for each row, or one for them all."""
    failures: dict[int, str]
    """The reason, by row number."""


class Death(NamedTuple):
    """The answer to a request that ended the process. The worker is ready for another."""

    row: int
    reason: str
    fresh: bool
    """The process had done nothing else, so no earlier row can have damaged it."""
