"""Running aggregates: each row gets the aggregates of its key's rows so far."""

from collections.abc import Iterable, Sequence, Set
from copy import copy
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from wakeline.columns import KEY, ORDER, TIME, attach, only
from wakeline.contracts.operator import Output, Tables, Task
from wakeline.kernel import view
from wakeline.operators.aggregates.summary import Aggregation
from wakeline.operators.keyed import InOrder
from wakeline.state.groups import Ranges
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

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self._bind_input(schemas[0])
        self._require_time(self.forget_after < FOREVER, "forget_after")
        self.aggregation = copy(self.aggregation)
        added = self.aggregation.bind(schemas[0], self.keys, self.kind)
        self.aggregation.require_combinable("running state")
        self._output = pl.Schema({**schemas[0], **added})
        return self._output

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        read = self.aggregation.needs()
        return ({*wanted, *self.keys, *(self._input if read is None else read), KEY, TIME, ORDER},)

    def keeps_key(self) -> bool:
        return True

    def open(self, task: Task) -> None:
        super().open(task)
        partials = self.aggregation.lift(pl.DataFrame(schema=self._input)).schema
        self._held = KeyedRows(pl.Schema({**partials, _ROW: pl.Int64()}), {"heard": np.int64})
        self._swept = BEGINNING

    def _take(self, rows: pl.DataFrame) -> Iterable[Output]:
        rows, lifted = yield from self._evaluate(self.aggregation.lift, rows, self.aggregation.row_expressions)
        if not rows.height:
            return
        slots = self._held.add(attach(lifted, pl.Series(_ROW, np.arange(rows.height))))
        slots = self._held.distinct(slots)
        held, keys = self._held.take(slots)
        times, numbers = view(held[TIME]), view(held[_ROW])
        times = np.maximum(times, np.repeat(times[keys.starts], keys.lengths))  # A late row turns no clock back.
        # A key starts afresh after a silence, whether or not its state has been swept away yet.
        afresh = np.diff(times, prepend=times[0]) > self.forget_after
        afresh[keys.starts] = True
        starts = np.maximum.accumulate(np.arange(held.height) * afresh)
        fresh = np.flatnonzero(numbers >= 0)
        results = self.aggregation.results(held, Ranges(starts[fresh], fresh + 1))
        places = np.empty(rows.height, np.uint32)
        places[numbers[fresh]] = np.arange(rows.height)

        heard = self._held.records["heard"][slots] = times[keys.ends - 1]
        partials = self.aggregation.merge(held, Ranges(starts[keys.ends - 1], keys.ends))
        self._held.add(attach(partials, pl.Series(TIME, heard), pl.Series(_ROW, np.full(len(slots), -1))))
        self._held.tidy()
        yield self._with_results(rows, results[places])

    def _with_results(self, rows: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
        return only(attach(rows, *results), self._output.names())

    def _pass(self, watermark: int) -> Iterable[Output]:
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


@dataclass
class First(Fold):
    """The rows whose running count is one."""

    aggregation: Aggregation = field(
        init=False, repr=False, default_factory=lambda: Aggregation([pl.len().alias(_SEEN)])
    )

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        super().bind(schemas)
        return schemas[0]

    def _with_results(self, rows: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
        return only(rows, [name for name in self._output if name != _SEEN]).filter(results[_SEEN] == 1)
