"""Answers a request, one function at a time over all its rows."""

import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from wakeline.meos import catalogue
from wakeline.meos.catalogue import ENUMS, INTEGERS, Function, Value
from wakeline.meos.protocol import EVERY_ROW, Argument, Call, Constant, Plain, Reply, Request
from wakeline.meos.worker import codecs, frames, library
from wakeline.meos.worker.calls import callable_for
from wakeline.meos.worker.columns import Column, column_of, start_of
from wakeline.meos.worker.corrections import wrong_for
from wakeline.meos.worker.library import NULL, failures
from wakeline.meos.worker.native import REGISTERS, Array

_DISTANCE = re.compile("(nad|distance)_")
_WIDTHS = {**INTEGERS, **dict.fromkeys([*ENUMS, "DateADT"], "int32"), "bool": "uint8"}


def answer(request: Request) -> Reply:
    results = _called(request.call, iter(request.columns), np.arange(request.rows))
    values = catalogue.function(request.call.function).results
    fields = {value.name: codecs.write(column, value) for value, column in zip(values, results, strict=True)}
    plain = Plain(results[0].valid, fields=fields) if len(fields) > 1 else fields.popitem()[1]
    return Reply(plain._replace(valid=plain.valid & results[0].live), failures)


def _called(call: Call, given: Iterator[Plain], rows: Array) -> list[Column]:
    """A column for each result. If all the arguments are constants, so are they."""
    function = catalogue.function(call.function)
    inputs = function.inputs
    columns = [_argument(function, *pair, given, rows) for pair in zip(inputs, call.arguments, strict=True)]
    library.begin(function.name)
    frames.share_frame(function, columns)
    rows = max((column.rows for column in columns), key=lambda numbers: numbers[-1], default=np.array([EVERY_ROW]))
    present = np.ones(len(rows), bool)
    for value, column in zip(inputs, columns, strict=True):
        present &= True if value.optional else column.valid
    work = Column(rows, present, rows)

    wrong = _in_python_for(function.name)
    if wrong == "all rows":
        results = _in_python(function, columns, work)
    else:
        special = np.zeros(len(rows), bool)
        for value, column in zip(inputs, columns, strict=True):
            if wrong == "the globe" and value.kind == "Temporal":
                special |= frames.on_the_globe(column, value.kind)
        results = [_natively(function, columns, work.where(~special))]
        if special.any():
            (rest,) = _in_python(function, columns, work.where(special))
            results = [replace(results[0].patched(rest), valid=results[0].valid | rest.valid)]
    return [_settled(function, results[0]), *results[1:]]


def _argument(function: Function, value: Value, argument: Argument, given: Iterator[Plain], rows: Array) -> Column:
    if isinstance(argument, Call):
        (column,) = _called(argument, given, rows)
        library.begin(function.name)
        return codecs.narrowed(column, value)
    library.begin(function.name)
    if isinstance(argument, Constant):
        return codecs.read(argument.value, value, np.array([EVERY_ROW]))
    return codecs.read(next(given), value, rows)


@cache
def _in_python_for(name: str) -> str:
    """The rows that the compiled loop cannot do: it knows no arrays, output parameters or corrections."""
    function = catalogue.function(name)
    parameters, result = function.parameters, function.returned
    simple = all(value.role in ("input", "count") and not value.many for value in parameters)
    fits = len(parameters) <= REGISTERS and not result.many and result.kind != "bytes"
    return wrong_for(function) if simple and fits else "all rows"


def _natively(function: Function, columns: list[Column], work: Column) -> Column:
    given, unread = (np.where(column.valid, column.values, 0) for column in columns), np.zeros(1, np.int64)
    arguments = [next(given) if value.role == "input" else start_of(unread) for value in function.parameters]
    kind = function.returned.kind
    results = work.call(function.name, *arguments, gives_float=kind == "double")
    if function.returned.is_pointer:
        return work.pointing(results)
    # Only the low bits of a narrow result mean anything.
    return replace(work, values=results.astype(_WIDTHS[kind]).astype(np.int64) if kind in _WIDTHS else results)


def _in_python(function: Function, columns: list[Column], work: Column) -> list[Column]:
    arguments = []
    for value, column in zip(function.inputs, columns, strict=True):
        objects = [NULL if each is None else each for each in column.objects(value)]
        arguments.append(objects * (len(work.rows) // len(objects)))
    found = work.each(callable_for(function.name), *arguments)
    values = [function.returned] if function.is_predicate else function.results
    if len(values) == 1:
        return [column_of(found, values[0], work.rows)]
    return [column_of([each and each[at] for each in found], value, work.rows) for at, value in enumerate(values)]


def _settled(function: Function, result: Column) -> Column:
    """The result with null for each way in which MEOS says that there is none, and with an owner."""
    if function.is_predicate:
        return result.where(result.values >= 0)
    if _DISTANCE.match(function.name):
        return result.where((result.values >= 0) & (result.values < sys.float_info.max))
    value = function.results[0]
    if value.is_pointer and not (value.many or value.kind == "bytes" or function.borrowed):
        result.owned("skiplist_free" if value.kind == "SkipList" else "free")
    return result
