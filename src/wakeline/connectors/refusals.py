"""Finding the rows that a server will not take, when it says only that a request as a whole was wrong."""

from collections.abc import Callable, Iterable, Iterator

import polars as pl

from wakeline.contracts.failed_rows import attempts
from wakeline.contracts.sink import Destination
from wakeline.errors import WakelineError


class RowRefused(WakelineError):
    """The server objects to a value in the request, and would take other rows."""

    def __init__(self, reason: str, detail: str = "") -> None:
        """`reason` is a few fixed words, and `detail` what the server said."""
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail


def sift(rows: pl.DataFrame, send: Callable[[pl.DataFrame], object]) -> Iterator[tuple[int, RowRefused]]:
    """Send the rows in order, and give the number of each one that is refused alone."""
    answers = attempts(lambda start, end: send(rows[start:end]), rows.height, RowRefused)
    return ((number, answer) for number, answer in answers if isinstance(answer, RowRefused))


def set_aside(destination: Destination, rows: pl.DataFrame, refusals: Iterable[tuple[int, RowRefused]]) -> None:
    """Report the rows with these numbers, those with one reason together."""
    by_reason: dict[str, tuple[str, list[int]]] = {}
    for number, refusal in refusals:
        by_reason.setdefault(refusal.reason, (refusal.detail, []))[1].append(number)
    for reason, (detail, numbers) in by_reason.items():
        destination.set_aside(reason, rows[numbers], detail)
