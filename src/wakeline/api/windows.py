"""The shapes of windows, and the reading of revised ones."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import signature
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from wakeline.errors import WakelineError, suggest
from wakeline.units import DAY, Duration, microseconds, positive_microseconds

if TYPE_CHECKING:
    import polars as pl

    from wakeline.operators.windows.grid import Grid

_MOST_STEPS = 10_000_000
Frame = TypeVar("Frame", "pl.DataFrame", "pl.LazyFrame")


@dataclass(frozen=True)
class Sliding:
    """Windows of `size` microseconds that start `every` so many. They tumble if the two are equal."""

    size: int
    every: int
    timezone: str | None = None


@dataclass(frozen=True)
class Session:
    gap: int


@dataclass(frozen=True)
class ByCount:
    size: int
    every: int
    forget_after: int


Shape: TypeAlias = Sliding | Session | ByCount
Window: TypeAlias = Shape | Duration | Mapping[str, Any]
"""A shape; a duration, for tumbling windows; or a shape as YAML has it, such as `{sliding: 1h, every: 10min}`."""


def tumbling(size: Duration, timezone: str | None = None) -> Sliding:
    """Windows that follow one another, aligned to 1970 UTC. Each includes its start, not its end.

    Args:
        size: How long each window is.
        timezone: For whole days: the zone whose midnights divide them, such as `Europe/Copenhagen`.

    >>> harbour.window(wl.tumbling("6h")).agg(pl.len()).collect().height
    4
    """
    length = positive_microseconds(size, "tumbling")
    return Sliding(length, length, _zone(timezone, length))


def sliding(size: Duration, every: Duration, timezone: str | None = None) -> Sliding:
    """Windows that overlap, aligned to 1970 UTC. Each includes its start, not its end.

    Args:
        size: How long each window is.
        every: The time from one window's start to the next.
        timezone: For whole days: the zone whose midnights divide them, such as `Europe/Copenhagen`.

    >>> harbour.window(wl.sliding("12h", every="6h")).agg(pl.len()).collect().height
    5
    """
    lengths = positive_microseconds(size, "sliding"), positive_microseconds(every, "every")
    if lengths[0] > _MOST_STEPS * lengths[1]:
        raise WakelineError(f"sliding: each row would be in over {_MOST_STEPS:,} windows. Give a longer `every`.")
    return Sliding(*lengths, _zone(timezone, *lengths))


def session(gap: Duration) -> Session:
    """Windows of activity. Each runs from its first row until `gap` after its last.

    Args:
        gap: The silence that ends a session.

    >>> harbour.window(wl.session("1h")).agg(pl.len()).collect().height
    1
    """
    return Session(positive_microseconds(gap, "session"))


def by_count(size: int, every: int | None = None, forget_after: Duration | None = "7d") -> ByCount:
    """Windows of so many rows, in time order. Rows left over when the input ends make one shorter window.

    Args:
        size: The rows in each window.
        every: The rows from one window's start to the next, if they are to overlap.
        forget_after: A key that is silent for longer than this gets its shorter window then, and starts afresh.

    >>> harbour.window(wl.by_count(1000)).agg(pl.len()).collect()["len"][0]
    1000
    """
    every = size if every is None else every
    if not all(type(count) is int for count in (size, every)) or not 0 < every <= size < 2**31:
        raise WakelineError("by_count: give whole numbers of rows above 0, with `every` no more than the size.")
    return ByCount(size, every, microseconds(forget_after, "forget_after"))


_SHAPES: dict[str, Callable[..., Shape]] = {shape.__name__: shape for shape in (tumbling, sliding, session, by_count)}


def as_shape(window: Window, step: str) -> Shape:
    if isinstance(window, Shape):
        return window
    if not isinstance(window, Mapping):
        return tumbling(window)
    kinds = [name for name in window if name in _SHAPES]
    if len(kinds) != 1:
        raise WakelineError(f"{step}: give the window one shape: {', '.join(_SHAPES)}.")
    kind, options = kinds[0], {name: value for name, value in window.items() if name not in _SHAPES}
    known = list(signature(_SHAPES[kind]).parameters)[1:]
    if unknown := [name for name in options if name not in known]:
        raise WakelineError(f"{step}: a {kind} window has no option '{unknown[0]}'. {suggest(unknown[0], known)}")
    if kind == "sliding" and "every" not in options:
        raise WakelineError(f"{step}: a sliding window needs `every`, the time from one start to the next.")
    return _SHAPES[kind](window[kind], **options)


def as_grid(window: Window, step: str) -> Grid:
    """For a step that takes only tumbling and sliding windows."""
    from wakeline.operators.windows.grid import Grid

    shape = as_shape(window, step)
    if not isinstance(shape, Sliding):
        raise WakelineError(f"{step}: this needs a tumbling or sliding window, such as wl.tumbling('10min').")
    return Grid(shape.size, shape.every, shape.timezone)


def _zone(name: str | None, *lengths: int) -> str | None:
    from zoneinfo import ZoneInfo

    if name is None or name == "UTC":
        return None
    try:
        ZoneInfo(name)
    except (KeyError, OSError, TypeError, ValueError):
        raise WakelineError(f"timezone: there is no zone {name!r:.40}. Write one like Europe/Copenhagen.") from None
    if any(length % DAY for length in lengths):
        raise WakelineError("timezone: it is for windows of whole days, such as 1d. Leave it out for other lengths.")
    return name


def final_revisions(rows: Frame) -> Frame:
    """The final table, from the output of windows with `revise_for`: each window's highest `revision`.

    Args:
        rows: That output, in any order. The columns before `revision` tell windows apart.

    >>> revised = harbour.window("10min", revise_for="1h").agg(pl.len()).collect()
    >>> wl.final_revisions(revised).columns
    ['window_start', 'window_end', 'len']
    """
    import polars as pl

    names = rows.collect_schema().names() if isinstance(rows, pl.DataFrame | pl.LazyFrame) else []
    if "revision" not in names[1:]:
        raise WakelineError("final_revisions: give it the collected output of windows that have `revise_for`.")
    window, revision = names[: names.index("revision")], pl.col("revision")
    values = names[names.index("revision") + 1 :]
    withdrawn = (revision > 0) & pl.all_horizontal(bool(values), *(pl.nth(names.index(n)).is_null() for n in values))
    final = rows.filter(revision == revision.max().over(window), ~withdrawn)
    return final.drop("revision").sort(window, maintain_order=True)
