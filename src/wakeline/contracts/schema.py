"""Schemas as users declare them: in Python, in an address, on the command line or in YAML."""

from collections.abc import Mapping
from datetime import date, datetime
from typing import Any

import polars as pl

from wakeline.columns import TIMESTAMP
from wakeline.errors import WakelineError, suggest

TYPES: dict[Any, Any] = {
    **dict.fromkeys(["text", "str", "string", str], pl.String),
    **dict.fromkeys(["float", "float64", "double", float], pl.Float64),
    **dict.fromkeys(["int", "integer", "int64", int], pl.Int64),
    **dict.fromkeys(["time", "timestamp", "datetime", datetime], TIMESTAMP),
    **dict.fromkeys(["bool", "boolean", bool], pl.Boolean),
    **dict.fromkeys(["bytes", "binary", bytes], pl.Binary),
    **dict.fromkeys(["date", date], pl.Date),
    "float32": pl.Float32,
    **{f"int{bits}": getattr(pl, f"Int{bits}") for bits in (8, 16, 32)},
    **{f"uint{bits}": getattr(pl, f"UInt{bits}") for bits in (8, 16, 32, 64)},
}


def parse_schema(declared: Any) -> pl.Schema | None:
    """A mapping of names to types, or the text `name:type,name:type`, as a Polars schema."""
    if declared is None:
        return None
    if isinstance(declared, str):
        pairs = [column.rpartition(":")[::2] for column in declared.split(",")]
    else:
        pairs = list(declared.items()) if isinstance(declared, Mapping) else []
    names = [str(name).strip() for name, _ in pairs]
    if not names or not all(names):
        raise WakelineError("schema: give each column a name and a type, such as mmsi:text,time:time,lon:float.")
    if len(set(names)) < len(names):
        raise WakelineError(f"schema: '{max(names, key=names.count)}' is there twice. Give each column its own name.")
    return pl.Schema({name: _parse_type(name, kind) for name, (_, kind) in zip(names, pairs, strict=True)})


def _parse_type(column: str, kind: Any) -> Any:
    if isinstance(kind, pl.DataType) or (isinstance(kind, type) and issubclass(kind, pl.DataType)):
        return TIMESTAMP if kind == pl.Datetime else kind
    key = kind if isinstance(kind, type) else str(kind).strip().lower()
    if key not in TYPES:
        names = [name for name in TYPES if isinstance(name, str)]
        raise WakelineError(f"schema: '{column}' has the unknown type '{kind}'. {suggest(str(kind), names)}")
    return TYPES[key]
