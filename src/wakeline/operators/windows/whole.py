"""Aggregates over the whole input."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field

import polars as pl

from wakeline.columns import only
from wakeline.contracts.operator import Output, Settled, Tables, Task
from wakeline.operators.revisions import REVISION_MARKS, without_retracted
from wakeline.operators.windows.base import Windowed
from wakeline.operators.windows.panes import Panes
from wakeline.state.groups import grouped
from wakeline.units import BEGINNING, END


@dataclass
class Aggregate(Windowed):
    """One window, which ends with the input. No row is too late for it, and its output has no event time."""

    lifted: bool = field(default=False, repr=False, kw_only=True)
    """Its input is partials from an earlier step."""

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        return self._bind_window(schemas[0], {})

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        return ({*self._input} if self.lifted else {*super().needs(wanted)[0], *(self._input.keys() & REVISION_MARKS)},)

    def open(self, task: Task) -> None:
        schema = self._nothing().schema
        self._held, self._panes = schema.names(), Panes(self.summary, schema, None)

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        self._panes.add(only(batch, self._held) if self.lifted else (yield from self._lifted(self._stamped(batch))))

    def advance(self, watermark: int) -> Iterable[Output]:
        self._panes.watermark = watermark
        if watermark < END:
            yield Settled(BEGINNING)
        elif (rows := without_retracted(self._panes.release(END))).height:
            yield from self._report(*grouped(rows, by_hash=True), lambda *_: [])

    def snapshot(self) -> Tables:
        return {"open": self._panes.snapshot()}

    def restore(self, tables: Tables) -> None:
        self._panes.add(tables["open"])
