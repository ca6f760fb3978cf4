"""Columns of C values, the two ways to apply a function to them, and the freeing of what that made."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from wakeline.meos.catalogue import Value
from wakeline.meos.protocol import EVERY_ROW
from wakeline.meos.worker import library
from wakeline.meos.worker.library import NULL, ROW, Refusal, address, failures, ffi, progress
from wakeline.meos.worker.native import Array, call_each

_AT_WORK = np.frombuffer(progress, np.int64)[ROW:]
_owned: dict[str, list[Array]] = {"free": [], "skiplist_free": []}
_held: list[Any] = []


@dataclass
class Column:
    """Numbers or addresses. A list is in `elements`, and `values` then has its offsets."""

    values: Array
    valid: Array
    rows: Array
    """The request's row that each value belongs to."""
    elements: Column | None = None

    @property
    def live(self) -> Array:
        """Not null, and of a row that has not failed."""
        if not failures:
            return self.valid
        return self.valid & ~np.isin(self.rows, list(failures)) & (EVERY_ROW not in failures)

    def where(self, wanted: Array) -> Column:
        return Column(self.values, self.valid & wanted, self.rows, self.elements)

    def spread(self, rows: Array) -> Column:
        """A constant, once for each row."""
        if len(self.rows) == len(rows):
            return self
        return Column(self.values.repeat(len(rows)), self.valid.repeat(len(rows)), rows)

    def refuse(self, bad: Array, reason: str) -> None:
        for row in self.rows[bad & self.valid].tolist():
            library.fail(row, reason)

    def call(self, function: str, *arguments: Array | int, gives_float: bool = False) -> Array:
        """A C function's result for each live row, and zero for the others."""
        size = len(self.valid)
        floats = [each for each in arguments if isinstance(each, np.ndarray) and each.dtype.kind == "f"]
        integers = [each for each in arguments if not (isinstance(each, np.ndarray) and each.dtype.kind == "f")]
        banks = np.empty((len(integers) or 1, size), np.int64), np.empty((len(floats) or 1, size))
        for place, integer in enumerate(integers):
            banks[0][place] = integer
        for place, number in enumerate(floats):
            banks[1][place] = number
        whole, real = np.zeros(size, np.int64), np.zeros(size)
        call_each(address(function), *banks, self.live, self.rows, _AT_WORK, whole, real)
        return real if gives_float else whole

    def made(self, function: str, *arguments: Array | int) -> Column:
        """The values that a C function makes. They are freed when the request is done."""
        return self.pointing(self.call(function, *arguments)).owned()

    def pointing(self, addresses: Array) -> Column:
        return Column(addresses, self.valid & (addresses != 0), self.rows)

    def owned(self, free: str = "free") -> Column:
        """After an error, what MEOS returns is not fit even to be freed."""
        _owned[free].append(self.values[self.live])
        return self

    def peek(self, dtype: Any, offset: int = 0) -> Array:
        """What is in memory at each address."""
        found = np.zeros(len(self.valid), dtype)
        self.call("memcpy", places(found), self.values + offset, found.itemsize)
        return found

    def patched(self, part: Column) -> Column:
        return replace(self, values=np.where(part.valid, part.values, self.values))

    def each(self, function: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
        """A Python function's result for each live row, and None for the others."""
        results: list[Any] = [None] * len(self.valid)
        given, rows = list(zip(*arguments, strict=True)), self.rows.tolist()
        for at in np.flatnonzero(self.live).tolist():
            progress[ROW] = rows[at]
            try:
                results[at] = function(*given[at])
            except Refusal as refusal:
                library.fail(rows[at], str(refusal))
        return results

    def objects(self, value: Value) -> list[Any]:
        """The values as Python functions take them, with None for null."""
        found: list[Any]
        if self.elements:
            elements = self.elements.objects(value)
            found = [elements[start:end] for start, end in pairwise(self.values.tolist())]
        elif value.is_pointer and value.kind != "bytes":
            found = list(ffi.from_buffer(f"{value.declared} *[]", self.values))
        else:
            found = (self.values.view(np.uint64) if value.kind == "uint64" else self.values).tolist()
        for at in np.flatnonzero(~self.valid).tolist():
            found[at] = None
        return found


def column_of(objects: list[Any], value: Value, rows: Array) -> Column:
    """The reverse of `Column.objects`."""
    valid = np.array([each is not None for each in objects], bool)
    if value.many:
        sizes = [len(each or ()) for each in objects]
        flat = [element for each in objects for element in each or ()]
        elements = column_of(flat, replace(value, many=False), rows.repeat(sizes))
        return Column(np.cumsum([0, *sizes]), valid, rows, elements)
    if value.kind == "bytes":
        return Column(np.array(objects, object), valid, rows)
    if value.is_pointer:
        addresses = _addresses([each or NULL for each in objects])
        return Column(addresses, addresses != 0, rows)
    numbers = np.array([each or 0 for each in objects], float if value.kind == "double" else np.int64)
    return Column(numbers, valid, rows)


def places(array: Array) -> Array:
    """The address of each element. The array is kept until the request is done."""
    return start_of(array) + np.arange(len(array)) * array.itemsize


def start_of(array: Array) -> int:
    _held.append(array)
    return array.__array_interface__["data"][0]


def release() -> None:
    """MEOS sometimes returns its argument, so an address may have been noted twice."""
    _owned["free"].append(_addresses(library.owned))
    last_row = progress[ROW]
    for used in (library.owned, failures, library.error_counts):
        used.clear()
    for free, noted in _owned.items():
        if noted:
            once = np.unique(np.concatenate(noted))
            Column(once, once != 0, np.full(len(once), last_row)).call(free, once)
            noted.clear()
    _held.clear()


def _addresses(pointers: list[Any]) -> Array:
    return np.frombuffer(ffi.buffer(ffi.new("void *[]", pointers)), np.int64).copy()
