"""From columns of fixes to MEOS's values. The WKB is written from arrays, so these need no MEOS."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from wakeline import units
from wakeline.columns import TIMESTAMP
from wakeline.contracts import failed_rows
from wakeline.errors import WakelineError
from wakeline.geometry import moving_points
from wakeline.kernel import Array
from wakeline.units import Duration


def instant(
    lon: pl.Expr | str = "lon", lat: pl.Expr | str = "lat", time: pl.Expr | str = "time", *, geodetic: bool = True
) -> pl.Expr:
    """Each fix as an instant, a `tgeogpoint` or else a `tgeompoint`, with SRID 4326. Text names a column.

    >>> first = harbour.tracks().select(wl.meos.tspatial_as_text(wl.meos.instant(), 2)).collect().item(0, 0)
    >>> first.endswith("+00") and first.startswith("POINT(-7")
    True
    """
    convert = partial(_instants, geodetic)
    return pl.map_batches([_fix(lon, lat, time)], convert, pl.Binary, is_elementwise=True).alias("instant")


def sequence(
    lon: pl.Expr | str = "lon",
    lat: pl.Expr | str = "lat",
    time: pl.Expr | str = "time",
    *,
    geodetic: bool = True,
    max_gap: Duration | None = "30min",
) -> pl.Expr:
    """In `agg`, the group's fixes as one sequence, or as a sequence set if there are gaps. Text names a column.

    It ends at the group's first and last fixes. `Tracks.trajectories` reaches the window's edges.
    """
    convert = partial(_sequences, geodetic, units.microseconds(max_gap, "max_gap"))
    return pl.map_batches([_fix(lon, lat, time).implode()], convert, pl.Binary, is_elementwise=True).alias("sequence")


def _fix(lon: pl.Expr | str, lat: pl.Expr | str, time: pl.Expr | str) -> pl.Expr:
    return pl.struct(lon=lon, lat=lat, time=time)


def _instants(geodetic: bool, inputs: Sequence[pl.Series], **_: Any) -> pl.Series:
    usable, time, lon, lat = _arrays(inputs[0], "instant")
    return pl.Series(moving_points.instants(time, lon, lat, geodetic)).scatter(np.flatnonzero(~usable), None)


def _sequences(geodetic: bool, max_gap: int, inputs: Sequence[pl.Series], **_: Any) -> pl.Series:
    groups = inputs[0]
    usable, time, lon, lat = _arrays(groups.explode(empty_as_null=False, keep_nulls=False), "sequence")
    group = np.repeat(np.arange(len(groups)), groups.list.len().fill_null(0).to_numpy())
    if not usable.all() or ((np.diff(time) <= 0) & (np.diff(group) == 0)).any():
        rows = np.flatnonzero(usable)
        rows = rows[np.lexsort((time[rows], group[rows]))]
        # Of fixes at one time, the first wins.
        rows = rows[_changes(time[rows]) | _changes(group[rows])]
        group, time, lon, lat = group[rows], time[rows], lon[rows], lat[rows]
    result = pl.repeat(None, len(groups), dtype=pl.Binary, eager=True)
    if not len(time):
        return result
    first = _changes(group)
    runs = np.flatnonzero(first | (np.diff(time, prepend=time[:1]) > max_gap))
    values = np.append(np.flatnonzero(first[runs]), len(runs))
    wkb = moving_points.sequences(time, lon, lat, np.append(runs, len(time)), values, np.zeros(len(runs)), geodetic)
    return result.scatter(group[first], pl.Series(wkb))


def _changes(values: Array) -> Array:
    return np.diff(values, prepend=values[:1] - 1) != 0


def _arrays(fixes: pl.Series, step: str) -> tuple[Array, Array, Array, Array]:
    """Which fixes are usable, and their times, longitudes and latitudes."""
    lon, lat, time = fixes.struct.unnest()
    for column, fits, wanted in [
        (lon, lon.dtype.is_numeric(), "numbers"),
        (lat, lat.dtype.is_numeric(), "numbers"),
        (time, time.dtype == pl.Datetime, "times"),
    ]:
        if not fits and column.dtype != pl.Null:
            raise WakelineError(
                f"{step}: '{column.name}' takes {wanted}, not {column.dtype}. Convert the column first."
            )
    present = (lon.is_not_null() & lat.is_not_null() & time.is_not_null()).to_numpy()
    east, north = lon.cast(pl.Float64).to_numpy(), lat.cast(pl.Float64).to_numpy()
    usable = present & (abs(east) <= 180) & (abs(north) <= 90)
    if impossible := int(present.sum() - usable.sum()):
        reason = f"{step}: impossible position"
        failed_rows.report(reason, impossible, reason)
    return usable, time.cast(TIMESTAMP).to_physical().fill_null(0).to_numpy(), east, north
