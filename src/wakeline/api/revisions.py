"""Reading the output of windows that late rows have revised."""

from __future__ import annotations

from typing import TYPE_CHECKING, TypeVar

from wakeline.errors import WakelineError

if TYPE_CHECKING:
    import polars as pl

Frame = TypeVar("Frame", "pl.DataFrame", "pl.LazyFrame")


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
    return rows.filter(revision == revision.max().over(window)).drop("revision").sort(window, maintain_order=True)
