"""Joining each pair's stretches into encounters."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakeline.columns import KEY, TIMESTAMP, attach, only, visible, where
from wakeline.contracts.operator import ByKey, Operator, Output, Routing, Settled, Tables, Task
from wakeline.geometry.approach import midpoint
from wakeline.geometry.geodesy import distance
from wakeline.kernel import Array, kernel
from wakeline.operators.periods import LEFT, OPEN, PERIOD, SILENT, period_columns, timestamps, unseen_ending
from wakeline.operators.proximity.pairs import NAMES, in_id_order, pair_schema
from wakeline.operators.proximity.records import PAIR, RECORD, STRETCH, joined, pack, unpack
from wakeline.operators.proximity.stretches import OpenStretches, carry_on, link, load
from wakeline.state.rows import RowStore
from wakeline.units import BEGINNING, END

_OWN = {
    **PERIOD,
    "closest_m": pl.Float64(),
    "closest_time": TIMESTAMP,
    **dict.fromkeys(["lon", "lat", "moved_a_m", "moved_b_m"], pl.Float64()),
}
_FINAL = "wl:final"
"""Sorts an early row before its encounter's last, when both end at the same time."""
_ROWS_AT_ONCE = 1 << 17


@dataclass
class Encounters(Operator):
    """An encounter leaves as soon as its stretches are all here. Only a silent end waits for the watermark."""

    lasting: int
    moved: float
    max_gap: int
    early: bool = False
    fleets: int = 1

    def routing(self) -> Sequence[Routing]:
        return (ByKey((PAIR,)),)

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self._labels = pl.Schema({name: schemas[0][name] for name in visible(schemas[0])} | {KEY: pl.Int64})
        one_side = {name[:-2]: schemas[0][name] for name in visible(schemas[0])}
        self._schema = pl.Schema({**pair_schema(one_side, _OWN, "encounters"), _FINAL: pl.Boolean()})
        return self._schema

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        return [{*self._labels, RECORD, PAIR}]

    def ties(self) -> Sequence[str]:
        return (*NAMES, "start_time", _FINAL)

    def open(self, task: Task) -> None:
        self._task = task
        self._rows, self._rows_in_use = RowStore(self._labels), 0
        self._open = OpenStretches()
        self._waiting = [np.empty(0, STRETCH)]
        """Those that came before the stretch they carry on from, then the new. `row_a` numbers a pair's labels."""
        self._earliest = END
        """No open stretch ends before this, and no waiting one starts before it."""
        self._horizon = BEGINNING

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        self._hold(batch)
        return self._emit(self._follow()) if sum(map(len, self._waiting[1:])) >= _ROWS_AT_ONCE else ()

    def advance(self, watermark: int) -> Iterable[Output]:
        self._horizon = END if watermark >= END else watermark - self.max_gap
        if len(self._waiting) > 1 or self._earliest < self._horizon:
            ready = self._follow()
            for expired in self._expire():
                yield from self._emit(joined([ready, expired]))
                ready = ready[:0]
            yield from self._emit(ready)
            if len(self._rows) > 3 * self._rows_in_use + 4096:
                self._compact()
        yield Settled(max(self._horizon, BEGINNING))

    def snapshot(self) -> Tables:
        unfinished = self._open.rows.compress(~self._open.rows["done"])
        unfinished["opens"] = True
        stretches = joined([unfinished, *self._waiting])
        return {"stretches": attach(self._rows.take(stretches["row_a"]), pack(stretches))}

    def restore(self, tables: Tables) -> None:
        self._hold(tables["stretches"])

    def _hold(self, batch: pl.DataFrame) -> None:
        stretches = joined([unpack(batch[RECORD], STRETCH)])
        stretches["row_a"] = self._rows.add(only(batch, self._labels.names())) + np.arange(batch.height)
        self._waiting.append(stretches)

    def _follow(self) -> Array:
        """Join the waiting stretches to the open ones. Gives the encounters that are ready."""
        stretches, table = joined(self._waiting), self._open
        table.reserve(len(stretches))
        order = (2 * stretches["start"] + ~stretches["opens"]).argsort()
        ready, waits = np.empty(len(stretches) * (1 + self.early), STRETCH), np.zeros(len(stretches), np.bool_)
        rule = (self.lasting, self.moved, self.early)
        table.count, count = _join_in_order(
            stretches, order, table.room, table.count, table.heads, rule, self._horizon, ready, waits
        )
        self._waiting = [stretches.compress(waits)]
        self._earliest = int(stretches["start"].min(initial=self._earliest))
        return ready[:count]

    def _expire(self) -> Iterator[Array]:
        """The encounters that nothing can carry on from any more."""
        if self._earliest >= self._horizon:
            return
        rows = self._open.rows
        due = np.flatnonzero((rows["end"] < self._horizon) & ~rows["done"])
        rows["done"][due] = True
        self._earliest = int(self._waiting[0]["start"].min(initial=rows["end"].min(where=~rows["done"], initial=END)))
        for first in range(0, len(due), _ROWS_AT_ONCE):
            ended = rows.take(due[first : first + _ROWS_AT_ONCE])
            yield ended.compress(_qualifying(ended, self.lasting, self.moved))

    def _compact(self) -> None:
        """Free the stretches that are over, and the labels that newer ones have replaced."""
        self._open.tidy(0)
        numbers = np.concatenate([self._open.rows["row_a"], self._waiting[0]["row_a"]])
        numbers = self._rows.restore(self._rows.take(numbers))
        self._open.rows["row_a"], self._waiting[0]["row_a"] = np.split(numbers, [self._open.count])
        self._rows_in_use = len(numbers)

    def _emit(self, stretches: Array) -> Iterator[pl.DataFrame]:
        if not len(stretches):
            return
        at_end = self._horizon == END
        unseen = unseen_ending(stretches["end"], self._task.last_time, self.max_gap) if at_end else SILENT
        ended = np.where(stretches["done"], np.where(stretches["closes"], LEFT, unseen), OPEN)
        closest, lon, lat, moved_a, moved_b = _measure(stretches)
        labels = self._rows.take(stretches["row_a"])
        if self.fleets == 1:
            labels, swapped = in_id_order(labels)
            moved_a, moved_b = np.where(swapped, moved_b, moved_a), np.where(swapped, moved_a, moved_b)
        measures = {"closest_m": closest, "lon": lon, "lat": lat, "moved_a_m": moved_a, "moved_b_m": moved_b}
        rows = attach(
            labels,
            *period_columns(stretches["start"], stretches["end"], ended),
            pl.Series(_FINAL, stretches["done"].copy()),
            timestamps("closest_time", stretches["closest_time"]),
            *(pl.Series(name, values) for name, values in measures.items()),
        )
        rows = only(rows, self._schema.names())
        # An id that one fleet has as a number and the other as text has two keys, and so got this far.
        yield rows if self.fleets == 1 else where(rows, rows["id_a"] != rows["id_b"])


@kernel
def _moved(stretch: Array) -> tuple[float, float]:
    start, end = stretch["at_start"], stretch["at_end"]
    return distance(start[0], start[1], end[0], end[1]), distance(start[2], start[3], end[2], end[3])


@kernel
def _qualifies(stretch: Array, lasting: int, moved: float) -> bool:
    """An encounter that was announced always gets its end, even if the two have come back to where they began."""
    if stretch["announced"]:
        return True
    return stretch["end"] - stretch["start"] >= lasting and (moved == 0.0 or min(_moved(stretch)) >= moved)


@kernel
def _qualifying(stretches: Array, lasting: int, moved: float) -> Array:
    qualifying = np.empty(len(stretches), np.bool_)
    for index in range(len(stretches)):
        qualifying[index] = _qualifies(stretches[index], lasting, moved)
    return qualifying


@kernel
def _join_in_order(
    stretches: Array,
    order: Array,
    rows: Array,
    count: int,
    heads: Array,
    rule: tuple[int, float, bool],
    horizon: int,
    ready: Array,
    waits: Array,
) -> tuple[int, int]:
    """Join stretches to the open rows. Gives the rows now in use, and how many encounters are `ready`."""
    lasting, moved, early = rule
    found = 0
    for index in order:
        stretch = stretches[index]
        at = carry_on(rows, heads, stretch)
        if at < 0:
            if not stretch["opens"] and stretch["start"] >= horizon:
                waits[index] = True
                continue
            # Past the horizon, what came before was set aside as late. The encounter starts with what is left.
            at, rows[count] = count, stretch
            count += 1
        row = rows[at]
        if early and not row["announced"] and _qualifies(row, lasting, moved):
            row["announced"], ready[found] = True, row
            found += 1
        if not row["closes"]:
            link(rows, heads, at)
            continue
        row["done"] = True
        if _qualifies(row, lasting, moved):
            ready[found] = row
            found += 1
    return count, found


@kernel
def _measure(stretches: Array) -> Array:
    measures = np.empty((5, len(stretches)))
    for index in range(len(stretches)):
        stretch = stretches[index]
        lon_a, lat_a, lon_b, lat_b = places = load(stretch["at_closest"])
        measures[0, index] = distance(lon_a, lat_a, lon_b, lat_b)
        measures[1, index], measures[2, index] = midpoint(places)
        measures[3, index], measures[4, index] = _moved(stretch)
    return measures
