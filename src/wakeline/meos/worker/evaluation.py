"""Answers a request, one function at a time over all its rows."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

from wakeline.meos import catalogue
from wakeline.meos.catalogue import Function, Value
from wakeline.meos.protocol import EVERY_ROW, Argument, Call, Constant, Reply, Request
from wakeline.meos.worker import codecs, frames, library
from wakeline.meos.worker.calls import callable_for
from wakeline.meos.worker.library import NULL, ROW, Refusal, failures, progress

_DISTANCE = re.compile("(nad|distance)_")


def answer(request: Request) -> Reply:
    rows = _Rows(request.rows, iter(request.columns))
    values = rows.written(catalogue.function(request.call.function), rows.called(request.call))
    if EVERY_ROW in failures:
        return Reply([None] * request.rows, dict.fromkeys(range(request.rows), failures[EVERY_ROW]))
    if len(values) < request.rows:
        values = values * request.rows
    for row in failures:
        values[row] = None
    return Reply(values, failures)


class _Rows:
    """A column is a list with a value or None for each row, or with a single one that stands for all rows."""

    def __init__(self, count: int, columns: Iterator[list[Any]]) -> None:
        self._count = count
        self._columns = columns

    def called(self, call: Call) -> list[Any]:
        function = catalogue.function(call.function)
        inputs = function.inputs
        columns = [self._argument(function, *pair) for pair in zip(inputs, call.arguments, strict=True)]
        library.begin(function.name)
        self._share_frame(function, columns)
        for place, value in enumerate(inputs):
            if value.optional:
                columns[place] = [NULL if given is None else given for given in columns[place]]
        return _settled(function, self._each(callable_for(function.name), *columns))

    def written(self, function: Function, results: list[Any]) -> list[Any]:
        writers = {value.name: codecs.writer(value) for value in function.results}
        if len(writers) == 1:
            return self._each(writers.popitem()[1], results)

        def write(parts: Sequence[Any]) -> dict[str, Any]:
            return {name: to(part) if to else part for (name, to), part in zip(writers.items(), parts, strict=True)}

        return self._each(write, results)

    def _argument(self, function: Function, value: Value, argument: Argument) -> list[Any]:
        if isinstance(argument, Call):
            column, convert = self.called(argument), codecs.narrower(value)
        else:
            column = [argument.value] if isinstance(argument, Constant) else next(self._columns)
            convert = codecs.reader(value)
        library.begin(function.name)
        return self._each(convert, column)

    def _share_frame(self, function: Function, columns: list[list[Any]]) -> None:
        """A geometry takes the SRID and the geodetic flag that it lacks from the call's other arguments."""
        shapes, source, frame_of = frames.plan(function.name)
        if not shapes:
            return
        found = self._each(frame_of, columns[source]) if frame_of else [frames.GEOGRAPHY]
        if len(distinct := set(found) - {None}) == 1:
            found = list(distinct)
        for place in shapes:
            columns[place] = self._each(frames.placed, columns[place], found)

    def _each(self, function: Callable[..., Any] | None, *columns: list[Any]) -> list[Any]:
        """The function's results, and None for the rows that have a null or have failed."""
        if function is None:
            return columns[0]
        count = max(map(len, columns), default=1)
        numbers: Iterable[int] = range(count) if count == self._count else [EVERY_ROW]
        spread = [column if len(column) == count else repeat(column[0]) for column in columns]
        rows: Iterable[tuple[Any, ...] | None] = zip(*spread, strict=False) if columns else [()]
        if failures or any(None in column for column in columns):
            rows = [
                None if None in row or number in failures or EVERY_ROW in failures else row  # type: ignore[operator]
                for number, row in zip(numbers, rows, strict=True)
            ]
        results: list[Any] = []
        for progress[ROW], row in zip(numbers, rows, strict=True):  # noqa: B020
            try:
                results.append(None if row is None else function(*row))
            except (Refusal, OverflowError) as error:
                library.fail(str(error))
                results.append(None)
        return results


def _settled(function: Function, results: list[Any]) -> list[Any]:
    """The results with None for each way in which MEOS says that there is none, and with an owner."""
    result, *others = function.results
    if others or result.many or result.kind == "bytes":
        return results
    if function.is_predicate:
        return [None if code is None or code < 0 else code > 0 for code in results]
    if _DISTANCE.match(function.name):
        return [
            None if distance is None or not 0 <= distance < sys.float_info.max else distance for distance in results
        ]
    if not result.is_pointer:
        return results
    if not function.borrowed:
        (library.owned_states if result.kind == "SkipList" else library.owned).extend(filter(None, results))
    if result.declared != result.kind:
        return [library.temporal(pointer) if pointer else None for pointer in results]
    return [pointer or None for pointer in results]
