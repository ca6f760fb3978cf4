"""A C function as a Python one that takes its inputs and returns its results, whatever its parameters."""

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

from wakeline.meos import catalogue
from wakeline.meos.catalogue import Function, Value
from wakeline.meos.worker.corrections import corrected
from wakeline.meos.worker.library import NULL, Pointer, Refusal, ffi, lib, own, owned, temporal


@cache
def callable_for(name: str) -> Callable[..., Any]:
    """Several results come as a list. A single pointer is the caller's to own; the parts of others are owned."""
    function = catalogue.function(name)
    plain = not function.length_from and all(v.role == "input" and not v.many for v in function.parameters)
    return corrected(function, getattr(lib, name) if plain else _with_pointers(function))


def _with_pointers(function: Function) -> Callable[..., Any]:
    call = getattr(lib, function.name)
    c_types = ffi.typeof(call).args
    roles = [value.role for value in function.parameters]
    # The places that the call fills are made once, and read out before the next row.
    arguments: list[Any] = [
        ffi.new(t) if role in ("output", "count") else None for role, t in zip(roles, c_types, strict=True)
    ]
    inputs = [place for place, role in enumerate(roles) if role == "input"]
    outputs = [(v, arguments[place]) for place, v in enumerate(function.parameters) if v.role == "output"]
    count = arguments[roles.index("count")] if "count" in roles else [0]
    length = roles.index("length") if "length" in roles else None
    length_of = len if function.length_from == "len" else getattr(lib, function.length_from or "", None)
    returned, tells_success = function.returned, function.tells_success

    def with_pointers(*given: Any) -> Any:
        for place, value in zip(inputs, given, strict=True):
            arguments[place] = value
        if length is not None:
            arrays = _arrays(function, given[:length])
            if not arrays[0]:
                return None
            arguments[: length + 1] = *arrays, len(arrays[0])
        count[0] = length_of(given[0]) if length_of else 0
        result = call(*arguments)
        if not result:
            return None
        found = [_take(value, filled[0], count[0]) for value, filled in outputs]
        if not tells_success:
            found.insert(0, _take(returned, result, count[0]))
        return found if len(found) > 1 else found[0]

    return with_pointers


def _arrays(function: Function, given: tuple[Any, ...]) -> list[Any]:
    """Nulls are left out of an array, as aggregates do, unless places in it mean something."""
    first = function.parameters[0]
    if not first.many:
        return list(given)
    arrays = [array for array in given if array is not NULL]
    if len(arrays) == 1 and not function.returned.many:
        values = [value for value in given[0] if value is not None]
    elif any(len(array) != len(arrays[0]) or None in array for array in arrays):
        raise Refusal("the lists must be equally long, and without nulls")
    else:
        values = given[0]
    return [[value[0] for value in values] if first.is_pointer and first.pointers == 1 else values, *given[1:]]


def _take(value: Value, result: Any, count: int) -> Any:
    if value.kind == "bytes":
        return ffi.buffer(own(result), count)[:]
    if value.many:
        return list(_elements(value, own(result), count)) if result else []
    return own(result) if value.is_pointer else result


def _elements(value: Value, array: Pointer, count: int) -> Iterator[Any]:
    if not value.is_pointer:
        return iter(array[0:count])
    if ffi.typeof(array).item.kind == "struct":
        return (array + place for place in range(count))
    owned.extend(array[0:count])
    return map(temporal, array[0:count]) if value.kind == "Temporal" else iter(array[0:count])
