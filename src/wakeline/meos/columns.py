"""Polars columns as the plain values that a worker takes, and its results as columns."""

from collections.abc import Callable
from typing import Any

import polars as pl

from wakeline.columns import TIMESTAMP
from wakeline.errors import WakelineError
from wakeline.meos.catalogue import ENUMS, INTEGERS, RECORDS, Function, Value

_DTYPES: dict[str, Any] = {
    **dict(zip(INTEGERS, (pl.Int32, pl.Int16, pl.Int64, pl.UInt8, pl.UInt32, pl.UInt64, pl.UInt64), strict=True)),
    **dict.fromkeys(["char", "text", *ENUMS], pl.String),
    "bool": pl.Boolean,
    "double": pl.Float64,
    "TimestampTz": TIMESTAMP,
    "Timestamp": pl.Datetime("us"),
    "DateADT": pl.Date,
    "Interval": pl.Duration("us"),
}
_DTYPES |= {name: pl.Struct({field: _DTYPES[kind] for field, kind in of.items()}) for name, of in RECORDS.items()}


def dtype_of(value: Value) -> pl.DataType:
    """MEOS's own values are WKB."""
    one = _DTYPES.get(value.kind, pl.Binary)
    return pl.List(one) if value.many else one() if isinstance(one, type) else one


def result_dtype(function: Function) -> pl.DataType:
    fields = {value.name: dtype_of(value) for value in function.results}
    return pl.Struct(fields) if len(fields) > 1 else fields.popitem()[1]


def as_results(values: list[Any], dtype: pl.DataType) -> pl.Series:
    if not dtype.is_nested():
        return pl.Series(values, dtype=dtype)
    return pl.Series(values, dtype=pl.Series(dtype=dtype).to_physical().dtype).cast(dtype)


def as_argument(column: pl.Series, function: str, value: Value) -> pl.Series:
    """The column in the form whose `to_list` a worker takes. One of the wrong type is refused."""
    dtype = column.dtype
    if dtype == pl.Null:
        return column
    is_list = isinstance(dtype, pl.List)
    convert = _conversion(value.kind, dtype.inner if isinstance(dtype, pl.List) else dtype)
    if convert is None or (is_list != value.many and not value.folded):
        advice = ""
        if value.many and not is_list:
            advice = " In agg, add .implode() to the column."
        elif dtype == pl.String and dtype_of(value) == pl.Binary:
            advice = " Parse text first, with the type's _in function."
        raise WakelineError(f"{function}: '{value.name}' takes {value.description}, not {dtype}.{advice}")
    return column.list.eval(convert(pl.element())) if is_list else convert(column)


def _conversion(kind: str, given: Any) -> Callable[[Any], Any] | None:
    """It works on a column and on an expression alike."""
    wanted = _DTYPES.get(kind, pl.Binary)
    is_text = given in (pl.String, pl.Categorical, pl.Enum)
    if given == pl.Null or (kind in INTEGERS and given.is_integer()):
        return lambda column: column
    if wanted == pl.String and (is_text or (kind in ENUMS and given.is_integer())):
        return lambda column: column.cast(pl.String).cast(pl.Binary)
    if kind in RECORDS:
        fits = isinstance(given, pl.Struct) and set(given.to_schema()) == set(RECORDS[kind])
        return (lambda column: column.cast(wanted)) if fits else None
    if (
        given.base_type() == wanted.base_type()
        or (kind == "double" and given.is_numeric())
        or (wanted == pl.Datetime and given == pl.Date)
    ):
        return lambda column: column.cast(wanted).to_physical()
    return None
