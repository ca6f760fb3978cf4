"""Distance travelled and time spent in each cell of a grid.

`CellPieces` cuts segments at the cells' sides, an ordinary aggregation adds the pieces up, and `CellTotals` names the
result. Pieces are whole micrometres and microseconds, so their sums do not depend on the order of adding.
"""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from wakeline.columns import LATE, SEGMENT, TIMESTAMP, attach, only, visible
from wakeline.contracts.operator import Operator, Output, Rejects, Settled
from wakeline.errors import WakelineError
from wakeline.geometry.geodesy import distance, lon_step, metres_per_degree
from wakeline.geometry.screening import Segments
from wakeline.kernel import Array, borrowing, borrowing_inlined, kernel, view
from wakeline.operators.periods import kept_columns, timestamps
from wakeline.operators.zones.layer import segments_of
from wakeline.state.keys import hash_rows, mix
from wakeline.units import BEGINNING, FOREVER

CELL, MICROMETRES, MICROSECONDS = "density:cell", "density:um", "density:us"
_PLACES = ("lon", "lat", "west", "south", "east", "north")
_TOTALS = ("distance_m", "duration_s")
_PIECE = np.dtype([(name, "i8") for name in ("cell", "group", "window", "time", "row", "micrometres", "microseconds")])
_MEAN_METRES_PER_DEGREE = 111_133.0
_COLUMN_BITS = 32
_RECENT = 1 << 16


@dataclass(frozen=True)
class Cells:
    """Bands of latitude, cut into `columns`. If that is 0, each band has as many as make its cells nearly square."""

    bands: int
    columns: int = 0

    @classmethod
    def of_metres(cls, side: float) -> "Cells":
        if side < 1.0:
            raise WakelineError("cell: it has to be at least 1m.")
        return cls(max(1, round(180 * _MEAN_METRES_PER_DEGREE / side)))

    @classmethod
    def of_degrees(cls, side: Any) -> "Cells":
        bands = 180 / side if isinstance(side, int | float) and 1e-5 <= side <= 180 else 0.5
        if abs(bands - round(bands)) > 1e-6:
            raise WakelineError(f"degrees: cannot use {side!r:.40}. Give a number that divides 180, from 0.00001 up.")
        return cls(round(bands), 2 * round(bands))


@dataclass
class CellPieces(Operator):
    cells: Cells
    every: int
    """Pieces are also cut at each multiple of this time."""
    by: tuple[str, ...]
    max_gap: int

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        groups = kept_columns(
            schemas[0], self.by, ("time", "window_start", "window_end", *_PLACES, *_TOTALS), "density"
        )
        return pl.Schema(groups | {"time": TIMESTAMP} | dict.fromkeys((CELL, MICROMETRES, MICROSECONDS), pl.Int64))

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        return (SEGMENT | set(self.by),)

    def ties(self) -> Sequence[str]:
        return (CELL, *self.by)

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        if LATE in batch.columns and self.every != FOREVER and batch[LATE].any():
            yield Rejects("late", batch.filter(batch[LATE]))
            batch = batch.filter(~batch[LATE])
        segments, groups, done, room = segments_of(batch), view(hash_rows(batch, self.by)), 0, batch.height + 64
        rules = self.cells.bands, self.cells.columns, self.every, self.max_gap
        while done < batch.height:
            pieces, recent = np.empty(room, _PIECE), np.zeros(min(_RECENT, 1 << room.bit_length()), np.uint32)
            reached, count = _cut(segments, groups, done, rules, recent, pieces)
            done, room, pieces = reached, room * (2 if reached == done else 1), pieces[:count]
            columns = {CELL: "cell", MICROMETRES: "micrometres", MICROSECONDS: "microseconds"}
            labels = only(batch, list(self.by))[pieces["row"]] if self.by else ()
            sums = (pl.Series(name, pieces[field].copy()) for name, field in columns.items())
            yield pl.DataFrame([*labels, timestamps("time", pieces["time"]), *sums])

    def advance(self, watermark: int) -> Iterable[Output]:
        yield Settled(max(watermark - self.max_gap, BEGINNING))


@dataclass
class CellTotals(Operator):
    cells: Cells

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self._others = [name for name in schemas[0] if name not in (CELL, MICROMETRES, MICROSECONDS)]
        return pl.Schema(
            {name: schemas[0][name] for name in self._others} | dict.fromkeys(_PLACES + _TOTALS, pl.Float64)
        )

    def ties(self) -> Sequence[str]:
        return ("lat", "lon", *visible(self._others))

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        places = _places(view(batch[CELL]), self.cells.bands, self.cells.columns)
        totals = (view(batch[name]) / 1e6 for name in (MICROMETRES, MICROSECONDS))
        columns = map(pl.Series, _PLACES + _TOTALS, (*places, *totals))
        yield attach(only(batch, self._others), *columns)


@borrowing_inlined
def _columns_in(band: int, bands: int, columns: int) -> int:
    if columns:
        return columns
    east, north = metres_per_degree((band + 0.5) * 180.0 / bands - 90.0)
    return max(1, round(2 * bands * east / north))


@kernel
def _places(cells: Array, bands: int, columns: int) -> Array:
    places = np.empty((6, len(cells)))
    for at, cell in enumerate(cells):
        band, column = cell >> _COLUMN_BITS, cell & ((1 << _COLUMN_BITS) - 1)
        count = _columns_in(band, bands, columns)
        for number, half in enumerate((1, 0, 2)):
            places[2 * number, at] = (2 * column + half - count) * 180 / count
            places[2 * number + 1, at] = (2 * band + half - bands) * 90 / bands
    return places


@borrowing_inlined
def _within(start: float, end: float, step: int, low: float, high: float) -> tuple[float, float]:
    """Of the shares from `low` to `high`, those at which a value going from `start` to `end` is in [step, step + 1]."""
    if start == end:
        return low, high
    one, other = (step - start) / (end - start), (step + 1 - start) / (end - start)
    return max(low, min(one, other)), min(high, max(one, other))


@borrowing_inlined
def _steps(start: float, end: float, low: float, high: float) -> tuple[int, int]:
    """The whole numbers that such a value passes, as a range."""
    one, other = start + low * (end - start), start + high * (end - start)
    margin = 1e-6 * (start != end)
    return int(np.floor(min(one, other) - margin)), int(np.floor(max(one, other) + margin)) + 1


@borrowing
def _cut(
    segments: Segments, groups: Array, first: int, rules: tuple[int, int, int, int], recent: Array, pieces: Array
) -> tuple[int, int]:
    """Stops before a row that might not fit. Gives the rows done and the pieces written."""
    (bands, columns, every, max_gap), count = rules, 0
    for row in range(np.uint64(first), np.uint64(len(groups))):
        time0, length = segments.time0[row], segments.time[row] - segments.time0[row]
        if length > max_gap:
            continue
        lon0, lat0, lon, lat = segments.lon0[row], segments.lat0[row], segments.lon[row], segments.lat[row]
        micrometres, eastward = 1e6 * distance(lon0, lat0, lon, lat), lon_step(lon0, lon)
        y0, y1 = min((lat0 + 90.0) * bands / 180.0, bands - 1e-6), min((lat + 90.0) * bands / 180.0, bands - 1e-6)
        if count + 4 * (3 + abs(y1 - y0) + abs(eastward) * bands / 179.0 + length / every) > len(pieces):
            return np.int64(row), count  # type: ignore[return-value]
        for window in range(time0 // every, (time0 + length - 1) // every + 1):
            since = max(window * every, time0)
            begin, end = (since - time0) / length, min((window + 1) * every - time0, length) / length
            for band in range(*_steps(y0, y1, begin, end)):
                low, high = _within(y0, y1, band, begin, end)
                across = _columns_in(band, bands, columns)
                x0, x1 = (lon0 + 180.0) * across / 360.0, (lon0 + eastward + 180.0) * across / 360.0
                for column in range(*_steps(x0, x1, low, high)):
                    enters, leaves = _within(x0, x1, column, low, high)
                    spent = round(leaves * length) - round(enters * length)
                    gone = round(leaves * micrometres) - round(enters * micrometres)
                    if low < high and enters < leaves and spent > 0:
                        cell = band << _COLUMN_BITS | (column if 0 <= column < across else column % across)
                        number = _piece(cell, groups[row], window, recent, pieces, count)
                        piece, count = pieces[np.uint64(number)], max(count, number + 1)
                        piece.time, piece.row = since, row
                        piece.micrometres, piece.microseconds = piece.micrometres + gone, piece.microseconds + spent
    return len(groups), count


@borrowing_inlined
def _piece(cell: int, group: int, window: int, recent: Array, pieces: Array, count: int) -> int:
    """The number of a recent piece of the same cell, group and window, or of a new one."""
    # Most of the adding is done here, and little is left for the aggregation.
    slot = np.uint64(mix(cell + group + (window << 20)) & (len(recent) - 1))
    piece = pieces[recent[slot]]
    if recent[slot] < count and piece.cell == cell and piece.group == group and piece.window == window:
        return np.int64(recent[slot])  # type: ignore[return-value]
    piece, recent[slot] = pieces[np.uint64(count)], count
    piece.cell, piece.group, piece.window, piece.micrometres, piece.microseconds = cell, group, window, 0, 0
    return count
