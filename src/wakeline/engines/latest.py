"""The step that a served job gains: it remembers each object's latest row."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from wakeline.columns import KEY, LATE, ORDER, TIME, TIME0, attach, contiguous, stack, where
from wakeline.contracts.operator import Operator, Output, Tables, Task
from wakeline.kernel import Array, borrowing, prefetch, view
from wakeline.state.keys import hash_rows
from wakeline.state.table import StateTable
from wakeline.units import BEGINNING, DAY, END

if TYPE_CHECKING:
    from wakeline.engines.inputs import BoundInput
    from wakeline.engines.job import Step

_MOST_BATCHES, _MOST_BYTES = 256, 32_000_000
_LOOK_AHEAD = 16
_FORGET_AFTER = 7 * DAY


def followed_steps(steps: Sequence[Step], inputs: Mapping[int, BoundInput]) -> dict[int, Latest]:
    """The steps whose output is the objects' rows, each with an operator to follow it.

    They are those that make tracks, or add the most columns to them. With no tracks, they are the inputs with ids.
    """
    followed: dict[int, Latest] = {}
    later: set[int] = set()
    for step in steps:
        if any(edge.sender in later for edge in step.edges):
            later.add(step.number)
        elif step.operator and TIME0 in step.schema and step.keyed_by == ("id",):
            later.add(step.number)
            forget_after = step.operator.options().get("forget_after", _FORGET_AFTER)
            followed[_widest(step, steps).number] = Latest({"id": "id"}, forget_after)
    layouts = {number: bound.whole[0] for number, bound in inputs.items()}
    # Coordinates that are in doubt would fail a job that has no use for them.
    usable = {n: each.roles for n, each in layouts.items() if "id" in each.roles and "doubt" not in each.notes}
    return followed or {number: Latest(roles, _FORGET_AFTER) for number, roles in usable.items() if "time" in roles}


def _widest(step: Step, steps: Sequence[Step]) -> Step:
    consumers = (steps[edge.receiver] for edge in step.consumers)
    same_rows = (each for each in consumers if each.keyed_by == step.keyed_by and set(each.schema) >= set(step.schema))
    return max([step, *(_widest(each, steps) for each in same_rows)], key=lambda each: len(each.schema))


@dataclass
class Latest(Operator):
    """Batches are held as they come, and the rows that count are copied out only now and then.

    Rows are not routed to it, so unless they come by id, several tasks may each have a row for one.
    """

    roles: Mapping[str, str]
    """The columns to be given the standard names."""
    forget_after: int

    def can_follow(self, schema: pl.Schema) -> bool:
        return self.roles["id"] in schema and TIME in schema

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self._names = {name: f"{name}_input" if name in self.roles else name for name in schemas[0]}
        self._names |= {name: role for role, name in self.roles.items() if name in schemas[0]}
        self._names = {name: new for name, new in self._names.items() if name not in (ORDER, LATE)}
        self._kept = pl.Schema({new: schemas[0][name] for name, new in self._names.items()} | {KEY: pl.Int64()})
        return pl.Schema()

    def open(self, task: Task) -> None:
        self._objects = StateTable({"time": "i8", "row": "i8"}, time=BEGINNING)
        self._held, self._rows, self._bytes = [pl.DataFrame(schema=self._kept)], 0, 0

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        rows = pl.DataFrame([batch.get_column(name).alias(new) for name, new in self._names.items()])
        rows = where(rows, rows["id"].is_not_null()) if rows["id"].null_count() else rows
        self._hold(rows if KEY in rows.columns else attach(rows, hash_rows(rows, ["id"])))
        return ()

    def advance(self, watermark: int) -> Iterable[Output]:
        if watermark < END and self._objects.sweep_due(watermark, self.forget_after):
            self._objects.keep(self._objects.rows["time"] >= watermark - self.forget_after)
        return ()

    def rows(self) -> pl.DataFrame:
        if self._rows > len(self._objects) or len(self._held) > 1:
            wanted = np.zeros(self._rows, np.bool_)
            wanted[self._objects.rows["row"]] = True
            rows = contiguous(where(stack(self._held), wanted))
            slots = self._objects.slots(rows[KEY])
            self._objects.rows["row"][slots] = np.arange(rows.height)
            self._held, self._rows, self._bytes = [rows], rows.height, 0
        return self._held[0]

    def snapshot(self) -> Tables:
        return {"latest": self.rows()}

    def restore(self, tables: Tables) -> None:
        self._hold(tables["latest"])

    def _hold(self, rows: pl.DataFrame) -> None:
        slots = self._objects.slots(rows[KEY])
        _note_latest(self._objects.rows, slots, view(rows[TIME]), self._rows)
        self._held.append(rows)
        self._rows, self._bytes = self._rows + rows.height, self._bytes + int(rows.estimated_size())
        if self._bytes > _MOST_BYTES and self._rows > 2 * len(self._objects):
            self.rows()
        elif len(self._held) > _MOST_BATCHES:
            self._held[1:] = [contiguous(stack(self._held[1:]))]


@borrowing
def _note_latest(objects: Array, slots: Array, time: Array, first_row: int) -> None:
    for row in range(len(slots)):
        prefetch(objects, slots[min(row + _LOOK_AHEAD, len(slots) - 1)])
        record = objects[slots[row]]
        if time[row] > record.time:
            record.time, record.row = time[row], first_row + row
