"""Running aggregates: each row gets the aggregates of its key's rows so far."""

from collections.abc import Iterable, Sequence, Set
from copy import copy
from dataclasses import dataclass, field
from itertools import chain

import numpy as np
import polars as pl

from wakeline.columns import FINAL_AT, KEY, ORDER, RETRACTS, TIME, attach, only, visible
from wakeline.contracts.operator import Output, Tables, Task
from wakeline.kernel import view
from wakeline.operators.aggregates.summary import Aggregation
from wakeline.operators.keyed import InOrder
from wakeline.operators.revisions import REVISION_MARKS, revision_marks, standing
from wakeline.state.groups import Ranges, running_total
from wakeline.state.keyed_rows import KeyedRows
from wakeline.units import BEGINNING, END, FOREVER

_ROW = "wl:row"
"""Its number in the batch, or -1 for the partial that stands for a key's earlier rows."""
_SEEN = "wl:seen"


@dataclass
class Fold(InOrder):
    """Between batches each key has one partial, which bears the TIME of its latest row."""

    aggregation: Aggregation
    forget_after: int = FOREVER

    _takes_revisions = True

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self._bind_input(schemas[0])
        self._require_time(self.forget_after < FOREVER, "forget_after")
        self.aggregation = copy(self.aggregation)
        added = self.aggregation.bind(schemas[0], self.keys, self.kind)
        self.aggregation.require_combinable("running state")
        kept = {name: dtype for name, dtype in schemas[0].items() if name not in REVISION_MARKS}
        self._output = pl.Schema({**kept, **added})
        return self._output

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        read = self.aggregation.needs()
        marks = self._input.keys() & REVISION_MARKS if self._takes_revisions else ()
        return ({*wanted, *self.keys, *(visible(self._input) if read is None else read), *marks, KEY, TIME, ORDER},)

    def keeps_key(self) -> bool:
        return True

    def open(self, task: Task) -> None:
        super().open(task)
        nothing = pl.DataFrame(schema=self._input)
        partials = attach(self.aggregation.lift(nothing), *revision_marks(nothing)).schema
        self._held = KeyedRows(pl.Schema({**partials, _ROW: pl.Int64()}), {"heard": np.int64})
        self._swept = self._watermark = BEGINNING

    def _take(self, rows: pl.DataFrame) -> Iterable[Output]:
        if RETRACTS not in rows or not rows[RETRACTS].any():
            return self._fold(rows)
        # A key's results up to a retraction still count the row that it takes back.
        turns = rows.select(pl.col(RETRACTS).cum_sum().over(KEY)).to_series()
        return chain.from_iterable(self._fold(rows.filter(turns == turn)) for turn in turns.unique().sort())

    def _fold(self, rows: pl.DataFrame) -> Iterable[Output]:
        rows, lifted = yield from self._evaluate(self.aggregation.lift, rows, self.aggregation.row_expressions)
        if not rows.height:
            return
        slots = self._held.add(attach(lifted, *revision_marks(rows), pl.Series(_ROW, np.arange(rows.height))))
        slots = self._held.distinct(slots)
        held, keys = self._held.take(slots)
        if RETRACTS in rows:
            kept = standing(held)
            held, keys = held.filter(kept), Ranges(*running_total(kept)[np.array(keys)])
            slots, keys = slots[keys.lengths > 0], keys.pick(keys.lengths > 0)
            if not held.height:
                return
        times, numbers = view(held[TIME]), view(held[_ROW])
        times = np.maximum(times, np.repeat(times[keys.starts], keys.lengths))  # A late row turns no clock back.
        # A key starts afresh after a silence, whether or not its state has been swept away yet.
        afresh = np.diff(times, prepend=times[0]) > self.forget_after
        afresh[keys.starts] = True
        starts = np.maximum.accumulate(np.arange(held.height) * afresh)
        fresh = np.flatnonzero(numbers >= 0)
        results = self.aggregation.results(held, Ranges(starts[fresh], fresh + 1))
        places = np.full(rows.height, -1)
        places[numbers[fresh]] = np.arange(len(fresh))

        self._held.records["heard"][slots] = times[keys.ends - 1]
        final = Ranges(starts[keys.ends - 1], keys.ends)
        held = attach(held, pl.Series(TIME, times), pl.Series(_ROW, np.full(held.height, -1)))
        if RETRACTS in rows:  # Rows that a revision may yet replace are not merged.
            revisable = np.append(np.flatnonzero(view(held[FINAL_AT]) > self._watermark), held.height)
            final = Ranges(final.starts, np.minimum(revisable[revisable.searchsorted(final.starts)], keys.ends))
        merged = final.pick(final.lengths > 0)
        self._held.add(attach(self.aggregation.merge(held, merged), pl.Series(TIME, times[merged.ends - 1])))
        self._held.add(held[Ranges(final.ends, keys.ends).members()])
        self._held.tidy()
        if len(fresh) < rows.height:
            rows, places = rows.filter(places >= 0), places[places >= 0]
        if rows.height:
            yield self._with_results(rows, results[places])

    def _with_results(self, rows: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
        return only(attach(rows, *results), self._output.names())

    def _pass(self, watermark: int) -> Iterable[Output]:
        self._watermark = watermark
        if self.forget_after < FOREVER and self._swept + self.forget_after // 16 < watermark < END:
            self._swept = watermark
            self._held.drop(np.flatnonzero(self._held.records["heard"] < watermark - self.forget_after))
            self._held.tidy()
        return ()

    def snapshot(self) -> Tables:
        return {**super().snapshot(), **self._held.snapshot()}

    def restore(self, tables: Tables) -> None:
        super().restore(tables)
        self._held.restore(tables)


class Previous(Fold):
    """The same step, under the name that users know it by."""

    _takes_revisions = False


@dataclass
class First(Fold):
    """The rows whose running count is one."""

    aggregation: Aggregation = field(
        init=False, repr=False, default_factory=lambda: Aggregation([pl.len().alias(_SEEN)])
    )

    _takes_revisions = False

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        return pl.Schema({name: dtype for name, dtype in super().bind(schemas).items() if name != _SEEN})

    def _with_results(self, rows: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
        return only(rows, [name for name in self._output if name != _SEEN]).filter(results[_SEEN] == 1)
