"""Sketches: distinct counts by HyperLogLog, and frequent items by lossy counting.

A partial holds a list of entries. The kernels slide over ranges of entries, adding at one end and taking
away at the other, so overlapping windows and running state cost no more than their entries.
"""

import math

import numpy as np
import polars as pl
import pyarrow as pa

from wakeline.kernel import Array, inlined, kernel, view
from wakeline.operators.aggregates.base import Combinable, Parts, pick
from wakeline.state.groups import Ranges, running_total
from wakeline.state.keys import hash_rows
from wakeline.state.table import StateTable

_RANKS = 48


class Distinct(Combinable):
    """An entry is a register's number times 64 plus its rank. Registers that are zero have none."""

    def __init__(self, value: pl.Expr, dtype: pl.DataType, precision: int = 12) -> None:
        super().__init__(value, pl.Int64())
        self.precision = precision

    def lift(self) -> list[pl.Expr]:
        return [self.value.map_batches(self._entries, pl.List(pl.Int32), is_elementwise=True)]

    def _entries(self, values: pl.Series) -> pl.Series:
        hashes = _hashes(values.drop_nulls())
        ranks = _RANKS - 1 - np.frexp(hashes & (2 ** (_RANKS - 2) - 1))[1]
        registers = (hashes >> (_RANKS - 2)) & (2**self.precision - 1)
        return _lists(pl.Series(registers * 64 + ranks, dtype=pl.Int32), values.is_not_null().to_numpy())

    def merge(self, parts: Parts, ranges: Ranges) -> Parts:
        entries, spans = _flat(parts[0], ranges)
        merged, lengths = _highest_ranks(view(entries), *spans, 2**self.precision)
        return [_lists(pl.Series(merged), lengths)]

    def results(self, parts: Parts, ranges: Ranges) -> pl.Series:
        entries, spans = _flat(parts[0], ranges)
        return pl.Series(_estimates(view(entries), *spans, 2**self.precision))


class Frequent(Combinable):
    """A partial is its number of rows, `n`, and entries. An item without one occurred at most `error * n` times.

    An entry's `count` is what was counted, and its `lead` is by how much the true count may exceed that limit.
    Both add up when partials merge, and an entry with no lead left is dropped.
    """

    def __init__(self, value: pl.Expr, dtype: pl.DataType, share: float, error: float) -> None:
        super().__init__(value, pl.List(pl.Struct({"item": dtype, "count": pl.Int64})))
        self.share, self.error = share, error
        self._entry = pl.Struct({"item": dtype, "count": pl.Int64, "lead": pl.Int64})

    def lift(self) -> list[pl.Expr]:
        entries = self.value.map_batches(self._entries, pl.List(self._entry), is_elementwise=True)
        return [self.value.is_not_null().cast(pl.Int64), entries]

    def _entries(self, values: pl.Series) -> pl.Series:
        items = values.drop_nulls()
        ones = np.ones(len(items), np.int64)
        return _lists(_structs(item=items, count=ones, lead=ones), values.is_not_null().to_numpy())

    def merge(self, parts: Parts, ranges: Ranges) -> Parts:
        rows = ranges.totals(view(parts[0]))
        items, counts, leads, lengths = self._above(parts, ranges, self._limit(rows) + 1)
        return [pl.Series(rows), _lists(_structs(item=items, count=counts, lead=leads + 1), lengths)]

    def results(self, parts: Parts, ranges: Ranges) -> pl.Series:
        least = np.ceil(self.share * ranges.totals(view(parts[0])) * (1 - 1e-12)).astype(np.int64)
        items, counts, _, lengths = self._above(parts, ranges, least)
        found = pl.DataFrame({"range": np.repeat(np.arange(len(lengths)), lengths), "item": items, "count": counts})
        found = found.sort("range", "count", "item", descending=[False, True, False])
        return _lists(found.drop("range").to_struct(), lengths)

    def _limit(self, rows: Array) -> Array:
        return (rows * self.error).astype(np.int64)

    def _above(self, parts: Parts, ranges: Ranges, least: Array) -> tuple[pl.Series, Array, Array, Array]:
        """The items that may have occurred `least` times in each range: their counts, excess, and how many."""
        entries, spans = _flat(parts[1], ranges)
        items, counts, leads = entries.struct.unnest().get_columns()
        table = StateTable({})
        slots = table.slots(pl.Series(_hashes(items)))
        needed = least - ranges.totals(self._limit(view(parts[0])))
        found, lengths = _leading(slots, len(table), view(counts), view(leads), *spans, needed)
        return pick(items, found[:, 0]), found[:, 1], found[:, 2], lengths


def _hashes(values: pl.Series) -> Array:
    return view(hash_rows(values.to_frame("value"), ["value"]))


def _structs(**fields: pl.Series | Array) -> pl.Series:
    return pl.DataFrame(fields).to_struct()


def _lists(entries: pl.Series, lengths: Array) -> pl.Series:
    lists = pa.LargeListArray.from_arrays(running_total(lengths), entries.rechunk().to_arrow())
    return pl.Series(lists).cast(pl.List(entries.dtype))


def _flat(lists: pl.Series, ranges: Ranges) -> tuple[pl.Series, Ranges]:
    """All the entries, and the ranges in terms of them."""
    before = running_total(view(lists.list.len()))
    return lists.explode(empty_as_null=False), Ranges(before[ranges.starts], before[ranges.ends])


@kernel
def _highest_ranks(entries: Array, starts: Array, ends: Array, registers: int) -> tuple[Array, Array]:
    """For ranges that do not overlap."""
    merged, lengths = np.empty(len(entries), np.int32), np.empty(len(starts), np.int64)
    place, used = np.full(registers, -1, np.int64), 0
    for at in range(len(starts)):
        first = used
        for entry in entries[starts[at] : ends[at]]:
            if place[entry >> 6] < first:
                place[entry >> 6], merged[used] = used, entry
                used += 1
            merged[place[entry >> 6]] = max(merged[place[entry >> 6]], entry)
        lengths[at] = used - first
    return merged[:used], lengths


@kernel
def _estimates(entries: Array, starts: Array, ends: Array, registers: int) -> Array:
    estimates, estimate = np.empty(len(starts), np.int64), 0
    seen = np.zeros(registers * 64, np.int32)  # How often each entry is in the range.
    ranks, with_rank = np.zeros(registers, np.int8), np.zeros(_RANKS, np.int64)
    with_rank[0] = registers
    left = reached = 0
    for at in range(len(starts)):
        leaving, coming = range(left, min(starts[at], reached)), range(max(starts[at], reached), ends[at])
        changed = False
        for step, rows in ((-1, leaving), (1, coming)):
            for row in rows:
                seen[entries[row]] += step
                register = entries[row] >> 6
                rank = max(ranks[register], entries[row] & 63)
                while rank and not seen[register * 64 + rank]:
                    rank -= 1
                if rank != ranks[register]:
                    with_rank[ranks[register]] -= 1
                    with_rank[rank] += 1
                    ranks[register], changed = rank, True
        left, reached = starts[at], ends[at]
        if changed:
            estimate = _estimate(with_rank, registers)
        estimates[at] = estimate
    return estimates


@inlined
def _estimate(with_rank: Array, registers: int) -> int:
    """Ertl's improved estimator, which needs no table of corrections at small counts."""
    if with_rank[0] == registers:
        return 0
    total = 0.0
    for rank in range(_RANKS - 1, 0, -1):
        total = (total + with_rank[rank]) / 2
    power = empty = with_rank[0] / registers
    weight, before = 1.0, -1.0
    while empty != before:
        power, before = power * power, empty
        empty, weight = empty + power * weight, weight * 2
    return round(registers * registers / (2 * math.log(2)) / (total + registers * empty))


@kernel
def _leading(
    slots: Array, items: int, counts: Array, leads: Array, starts: Array, ends: Array, needed: Array
) -> tuple[Array, Array]:
    """For each range, the items with the `needed` lead: one of its entries, its count, and the lead to spare."""
    count, lead = np.zeros(items, np.int64), np.zeros(items, np.int64)
    listed, lengths = np.full(items, -1, np.int64), np.zeros(len(starts), np.int64)
    found, used = np.empty((64, 3), np.int64), 0
    left = reached = 0
    for at in range(len(starts)):
        leaving, coming = range(left, min(starts[at], reached)), range(max(starts[at], reached), ends[at])
        for step, rows in ((-1, leaving), (1, coming)):
            for row in rows:
                count[slots[row]] += step * counts[row]
                lead[slots[row]] += step * leads[row]
        # Unless less is needed than before, only the last range's items and those just added can qualify.
        again = lengths[at - 1] if at and needed[at] >= needed[at - 1] else -1
        first, fresh = used, starts[at] if again < 0 else coming.start
        for candidate in range(-max(again, 0), ends[at] - fresh):
            row = found[first + candidate, 0] if candidate < 0 else fresh + candidate
            slot = slots[row]
            if listed[slot] != at and count[slot] and lead[slot] >= needed[at]:
                if used == len(found):
                    found = np.concatenate((found, found))
                found[used, 0], found[used, 1], found[used, 2] = row, count[slot], lead[slot] - needed[at]
                listed[slot], used = at, used + 1
        left, reached, lengths[at] = starts[at], ends[at], used - first
    return found[:used], lengths
