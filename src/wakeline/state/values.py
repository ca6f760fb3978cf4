"""Users' Python state as JSON, so that a checkpoint never holds a pickle."""

import json
from base64 import b64decode, b64encode
from collections import Counter, deque
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

from wakeline.errors import WakelineError


def _datetime(text: str, zone: str | None) -> datetime:
    value = datetime.fromisoformat(text)
    return value.astimezone(ZoneInfo(zone)) if zone else value


# For each type that JSON lacks: the arguments that describe a value, and the function that makes it from them.
_TYPES: dict[type, tuple[Callable[[Any], Any], Callable[..., Any]]] = {
    dict: (lambda value: map(list, value.items()), lambda *pairs: dict(pairs)),
    Counter: (lambda value: [dict(value)], Counter),
    deque: (lambda value: [list(value), value.maxlen], deque),
    tuple: (list, lambda *items: items),
    set: (list, lambda *items: set(items)),
    frozenset: (list, lambda *items: frozenset(items)),
    bytes: (lambda value: [b64encode(value).decode()], b64decode),
    datetime: (lambda value: [value.isoformat(), getattr(value.tzinfo, "key", None)], _datetime),
    date: (lambda value: [value.isoformat()], date.fromisoformat),
    time: (lambda value: [value.isoformat()], time.fromisoformat),
    timedelta: (lambda value: [value.days, value.seconds, value.microseconds], timedelta),
    Decimal: (lambda value: [str(value)], Decimal),
}
_BY_NAME = {kind.__name__: make for kind, (_, make) in _TYPES.items()}


def to_json(value: Any, whose: str) -> str:
    try:
        return json.dumps(_tagged(value))
    except RecursionError:
        raise WakelineError(f"{whose} contains itself or is nested too deeply, so it cannot be saved.") from None
    except TypeError as error:
        raise WakelineError(
            f"{whose} holds a value of type {error}, which a checkpoint cannot save. Keep to numbers, text, "
            "bytes, times, and lists, tuples, sets and dictionaries of those."
        ) from None


def from_json(text: str) -> Any:
    return json.loads(text, object_hook=lambda tagged: _BY_NAME[tagged["type"]](*tagged["of"]))


def _tagged(value: Any) -> Any:
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is list:
        return list(map(_tagged, value))
    if isinstance(value, np.number | np.bool_):
        return _tagged(value.item())
    if kind not in _TYPES:
        raise TypeError(kind.__name__)
    return {"type": kind.__name__, "of": list(map(_tagged, _TYPES[kind][0](value)))}
