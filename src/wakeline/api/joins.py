"""Joins of two streams, and of a stream with a table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from wakeline.api.base import Names, StreamBase, as_names
from wakeline.api.windows import Window, as_grid
from wakeline.errors import WakelineError, suggest
from wakeline.units import Duration, microseconds

if TYPE_CHECKING:
    from wakeline.api.stream import Stream


class Joins(StreamBase):
    def interval_join(
        self,
        right: Stream,
        on: Names | None = None,
        before: Duration | None = 0,
        after: Duration | None = 0,
        *,
        right_on: Names | None = None,
        how: Literal["inner", "left"] = "inner",
    ) -> Stream:
        """Pairs of rows with equal keys and `time - before <= time_right <= time + after`.

        Args:
            right: The other stream. Its columns whose names clash end in `_right`.
            on: The key columns. Without any, rows pair by time alone.
            before: How much earlier the right row may be.
            after: How much later the right row may be.
            right_on: The right stream's key columns, if their names differ.
            how: `left` also keeps the rows that find no partner, with nulls on the right.

        >>> harbour.select("mmsi", "time").interval_join(harbour, on="mmsi", before="5min").collect().columns
        ['mmsi', 'time', 'time_right', 'lon', 'lat']
        """
        from wakeline.operators.joins.timed import IntervalJoin

        step, reach = "interval_join", (microseconds(before, "before"), microseconds(after, "after"))
        return self._then(IntervalJoin(*_keys(on, right_on, step), _how(how, step), *reach), _stream(right, step))

    def window_join(
        self, right: Stream, window: Window, on: Names | None = None, *, right_on: Names | None = None
    ) -> Stream:
        """Pairs of rows with equal keys in the same window, with its `window_start` and `window_end`.

        Args:
            right: The other stream. Its columns whose names clash end in `_right`.
            window: A tumbling or sliding window, or the length of a tumbling one.
            on: The key columns. Without any, rows pair by time alone.
            right_on: The right stream's key columns, if their names differ.

        >>> harbour.window_join(harbour, wl.tumbling("5min"), on="mmsi").collect().columns[-3:]
        ['lat_right', 'window_start', 'window_end']
        """
        from wakeline.operators.joins.timed import WindowJoin

        step = "window_join"
        return self._then(WindowJoin(*_keys(on, right_on, step), "inner", as_grid(window, step)), _stream(right, step))

    def asof_join(
        self,
        right: Stream,
        on: Names | None = None,
        tolerance: Duration | None = None,
        *,
        right_on: Names | None = None,
        how: Literal["left", "inner"] = "left",
    ) -> Stream:
        """Each row with the latest right row of its key that is not after it.

        Args:
            right: The other stream. Its columns whose names clash end in `_right`.
            on: The key columns. Without any, rows pair by time alone.
            tolerance: How much earlier the right row may be. With no limit, each key's last row is kept for good.
            right_on: The right stream's key columns, if their names differ.
            how: `inner` drops the rows that find no partner.

        >>> harbour.asof_join(harbour.filter(pl.col("lat") > 40.7), on="mmsi", tolerance="1h").collect().height
        32073
        """
        from wakeline.operators.joins.timed import AsofJoin

        step, reach = "asof_join", microseconds(tolerance, "tolerance")
        return self._then(AsofJoin(*_keys(on, right_on, step), _how(how, step), reach), _stream(right, step))


def _stream(right: object, step: str) -> StreamBase:
    if not isinstance(right, StreamBase):
        raise WakelineError(f"{step}: the right side is a {type(right).__name__}. Make it a stream with wl.read.")
    return right


def _keys(on: Names | None, right_on: Names | None, step: str) -> tuple[tuple[str, ...], tuple[str, ...]]:
    left, right = as_names(on), as_names(on if right_on is None else right_on)
    if len(left) != len(right):
        raise WakelineError(f"{step}: `on` names {len(left)} columns and `right_on` {len(right)}. Give one for each.")
    return left, right


def _how(how: str, step: str) -> str:
    if how not in (known := ("inner", "left")):
        raise WakelineError(f"{step}: `how` cannot be {how!r:.40}. {suggest(str(how), known)}")
    return how
