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
from wakeline.units import BEGINNING, DAY, END

if TYPE_CHECKING:
    from wakeline.engines.inputs import BoundInput
    from wakeline.engines.job import Step

_MOST_BATCHES, _MOST_BYTES = 256, 32_000_000
_FIRST_SIZE, _LOOK_AHEAD = 1024, 24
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
        self._latest, self._new = pl.DataFrame(schema=self._kept), list[pl.DataFrame]()
        self._bytes, self._forget_before = 0, BEGINNING

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        rows = pl.DataFrame([batch.get_column(name).alias(new) for name, new in self._names.items()])
        rows = where(rows, rows["id"].is_not_null()) if rows["id"].null_count() else rows
        self._new.append(rows if KEY in rows.columns else attach(rows, hash_rows(rows, ["id"])))
        self._bytes += int(rows.estimated_size())
        if self._bytes > max(_MOST_BYTES, 2 * self._latest.estimated_size()):
            self.rows()
        elif len(self._new) > _MOST_BATCHES:
            self._new = [contiguous(stack(self._new))]
        return ()

    def advance(self, watermark: int) -> Iterable[Output]:
        if watermark < END:
            self._forget_before = watermark - self.forget_after
        return ()

    def rows(self, _: Task | None = None) -> pl.DataFrame:
        if self._new or view(self._latest[TIME]).min(initial=END) < self._forget_before:
            batches, self._new, self._bytes = [self._latest, *self._new], [], 0
            marks = _latest_rows(batches, self._forget_before)
            kept = [where(batch, wanted) for batch, wanted in zip(batches, marks, strict=True) if wanted.any()]
            self._latest = contiguous(stack([self._latest.clear(), *kept]))
        return self._latest

    def snapshot(self) -> Tables:
        return {"latest": self.rows()}

    def restore(self, tables: Tables) -> None:
        self._new.append(tables["latest"])


def _latest_rows(batches: Sequence[pl.DataFrame], since: int) -> list[Array]:
    """For each batch, whether each row is its key's latest. The first batch's size is a guess at the number of keys.

    Every fix of a job passes here. A `StateTable` would take three reads of memory for each, where this takes one.
    """
    starts = np.cumsum([0, *(batch.height for batch in batches)])
    wanted, size = np.zeros(starts[-1], np.bool_), max(_FIRST_SIZE, 1 << (3 * batches[0].height).bit_length())
    while True:
        table, rows, room = np.zeros(2 * size + 2, np.int64), np.zeros(size, np.int64), size // 2
        for batch, start in zip(batches[::-1], starts[-2::-1], strict=True):
            room = _mark_latest(table, rows, room, view(batch[KEY]), view(batch[TIME]), since, start, wanted)
        if room:
            return np.split(wanted, starts[1:-1])
        wanted[:], size = False, size * 4


@borrowing
def _mark_latest(
    table: Array, rows: Array, room: int, keys: Array, times: Array, since: int, start: int, wanted: Array
) -> int:
    """A slot has a key and its time in `table`, and one more than its row in `rows`. Gives the room that is left.

    Going backwards, nearly every row is found outdated in its first two slots, by a test with no branch to guess.
    """
    mask = len(rows) - 1
    for row in range(len(keys) - 1, -1, -1):
        prefetch(table, 2 * (keys[np.uint64(max(row - _LOOK_AHEAD, 0))] & mask))
        key, time = keys[np.uint64(row)], times[np.uint64(row)]
        first, second = np.uint64(2 * (key & mask)), np.uint64(2 * (key & mask) + 2)
        newer = table[np.uint64(np.int64(first) + 1 + 2 * (table[second] == key))]
        if (((table[first] == key) | (table[second] == key)) & (time < newer) & (key != 0)) | (time < since):
            continue
        at = key & mask
        while rows[at] and table[2 * at] != key:
            at = (at + 1) & mask
        if not rows[at]:
            if not room:
                break
            room -= 1
        elif time < table[2 * at + 1]:
            continue
        else:
            wanted[rows[at] - 1] = False
        table[2 * at], table[2 * at + 1], rows[at], wanted[start + row] = key, time, start + row + 1, True
    return room
