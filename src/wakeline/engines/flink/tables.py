"""Connectors in Flink SQL. A table connector has to be written in Java, so these are Python functions."""

import pickle
import re
import secrets
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import polars as pl
from pyflink.common import Row
from pyflink.table import DataTypes, ExplainDetail, Schema, TableDescriptor
from pyflink.table.expressions import col
from pyflink.table.udf import ScalarFunction, TableFunction, udf, udtf

from wakeline.columns import TIMESTAMP
from wakeline.engines.flink.functions import importing
from wakeline.engines.flink.shipping import pack
from wakeline.errors import WakelineError

_TYPES: dict[pl.DataType, str] = {
    pl.String(): "STRING",
    pl.Boolean(): "BOOLEAN",
    pl.Int8(): "TINYINT",
    pl.Int16(): "SMALLINT",
    pl.Int32(): "INT",
    pl.Int64(): "BIGINT",
    pl.Float32(): "FLOAT",
    pl.Float64(): "DOUBLE",
    pl.Date(): "DATE",
    pl.Binary(): "BYTES",
    TIMESTAMP: "TIMESTAMP(6)",
}


def add_view(tables: Any, name: str, schema: pl.Schema, batches: Callable[[], Iterable[pl.DataFrame]]) -> None:
    tables.create_temporary_function(f"{name}_rows", udtf(_Rows(pack(batches)), result_types=_row_type(schema)))
    columns = ", ".join(map(_quoted, schema))
    query = f"SELECT t.* FROM (VALUES (1)) AS once(n), LATERAL TABLE({_quoted(f'{name}_rows')}(once.n)) AS t({columns})"
    tables.create_temporary_view(name, tables.sql_query(query))


def add_lookup(tables: Any, name: str, schema: pl.Schema, source: Any, key: Sequence[str]) -> None:
    function = _Lookup(pack((source, schema, key)))
    tables.create_temporary_function(f"{name}_lookup", udtf(function, result_types=_row_type(schema)))


def write(table: Any, sink: Any) -> Any:
    from wakeline.contracts.sink import Destination

    if re.search(r"Physical Plan ==\s+.*changelogMode=\[I,", table.explain(ExplainDetail.CHANGELOG_MODE)):
        raise WakelineError("write_table: the query changes rows that it has given. Aggregate over windows instead.")
    given, schema = table.get_resolved_schema(), {}
    for name, kind in zip(given.get_column_names(), given.get_column_data_types(), strict=True):
        if not (found := [dtype for dtype, known in _TYPES.items() if _same_type(known, kind)]):
            raise WakelineError(f"write_table: column '{name}' is {kind}. Cast it to text, a number or a TIMESTAMP.")
        schema[name] = found[0]
    destination = Destination(secrets.token_hex(6), pl.Schema(schema), live=True)
    sink.start(destination)
    writing = udf(_Write(pack((sink, destination))), result_type=DataTypes.BOOLEAN(), func_type="pandas")
    nowhere = TableDescriptor.for_connector("blackhole").schema(Schema.new_builder().column("done", "BOOLEAN").build())
    return table.select(writing(*map(col, schema))).execute_insert(nowhere.build())


def _same_type(name: str, kind: Any) -> bool:
    return type(getattr(DataTypes, name.partition("(")[0])()) is type(kind)


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _row_type(schema: pl.Schema) -> str:
    for name, dtype in schema.items():
        if dtype != pl.Datetime and dtype not in _TYPES:
            raise WakelineError(f"register_table: Flink cannot be given column '{name}', which is {dtype}.")
    types = {name: _TYPES[TIMESTAMP if dtype == pl.Datetime else dtype] for name, dtype in schema.items()}
    return f"ROW<{', '.join(f'{_quoted(name)} {kind}' for name, kind in types.items())}>"


def _rows(batch: pl.DataFrame) -> Iterator[Row]:
    return (Row(*row) for row in batch.with_columns(pl.selectors.datetime().cast(pl.Datetime("us"))).iter_rows())


class _Packed:
    def __init__(self, packed: bytes) -> None:
        self._packed = packed

    def open(self, context: Any) -> None:
        with importing():
            self._given = pickle.loads(self._packed)

    def is_deterministic(self) -> bool:
        return False


class _Rows(_Packed, TableFunction):
    def eval(self, once: int) -> Iterator[Row]:
        for batch in self._given():
            yield from _rows(batch)


class _Lookup(_Packed, TableFunction):
    def open(self, context: Any) -> None:
        super().open(context)
        self._fetcher = self._given[0].fetcher(self._given[1].names())

    def eval(self, *values: Any) -> Iterator[Row]:
        _, schema, key = self._given
        if None not in values:
            keys = pl.DataFrame([values], {name: schema[name] for name in key}, orient="row")
            yield from _rows(self._fetcher.fetch(keys).select(schema.names()))

    def close(self) -> None:
        self._fetcher.close()


class _Write(_Packed, ScalarFunction):
    """Each batch is committed before it returns, and so before any checkpoint that follows it."""

    def open(self, context: Any) -> None:
        super().open(context)
        self._sink, self._destination = self._given[0], replace(self._given[1], refusals=[])
        self._writer = self._sink.open(self._destination, secrets.token_hex(6))

    def eval(self, *columns: Any) -> Any:
        import pandas as pd

        schema = self._destination.schema
        self._writer.write(pl.DataFrame(dict(zip(schema, map(pl.from_pandas, columns), strict=True))).cast(schema))
        if (token := self._writer.prepare()) is not None:
            self._sink.commit(self._destination, token)
        for reason, _, detail in self._destination.refusals:
            raise WakelineError(f"{self._sink} refused rows: {detail or reason}.")
        return pd.Series([True] * len(columns[0]))

    def close(self) -> None:
        self._writer.close()
