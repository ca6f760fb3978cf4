"""A table or a query as finite input, and as the other side of a lookup."""

import time
import zlib
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from typing import Any, NamedTuple, Self

import polars as pl
from pydantic import model_validator

from wakeline.connectors.outages import Unreachable
from wakeline.connectors.pieces import StreamReader
from wakeline.connectors.postgres import values
from wakeline.connectors.postgres.session import PostgresOptions, Session, describe, literal, name, relation
from wakeline.connectors.table import typed_as_declared
from wakeline.contracts import roles
from wakeline.contracts.source import Chunk, Layout, Position, Reader, Source
from wakeline.errors import WakelineError

_SAMPLE_ROWS = 1000
_ROWS_AT_ONCE, _CHUNK_BYTES = 1000, 8 * 2**20
# Otherwise two scans of one table may start in different places, or interleave their workers' rows.
_REPEATABLE = "SET LOCAL synchronize_seqscans = off; SET LOCAL max_parallel_workers_per_gather = 0"


class Columns(NamedTuple):
    kinds: dict[str, str]
    """The table's own, as SQL spells their types."""
    readings: dict[str, values.Reading]


class PostgresSource(PostgresOptions, Source):
    """A PostgreSQL table, view or query, read once. Shapes come as WKB, and points also as `lon` and `lat`."""

    table: str | None = None
    """`table` or `schema.table`, as it is spelt, with no quotes."""
    query: str | None = None
    """A SELECT to read instead of a table. It runs in a read-only transaction."""

    @model_validator(mode="after")
    def _check_one_is_given(self) -> Self:
        if (self.table is None) == (self.query is None):
            raise ValueError("give either a 'table', as in postgres://host/database/table, or a 'query'")
        return self

    @property
    def finite(self) -> bool:
        return True

    @property
    def rows(self) -> str:
        """What to put after FROM."""
        return relation(self.table or "") if self.query is None else f"({self.query.strip().removesuffix(';')}\n)"

    def sample(self) -> pl.DataFrame:
        def first_rows(cursor: Any) -> pl.DataFrame:
            return _fetch(cursor, self.columns(cursor).readings, f"FROM {self.rows} AS t LIMIT {_SAMPLE_ROWS}")

        return typed_as_declared(self.once(first_rows), self)

    def version(self, split: str) -> str:
        def digest(cursor: Any) -> str:
            cursor.execute("SET TRANSACTION READ ONLY")
            total = "count(*) || ':' || coalesce(sum(hashtextextended(ROW(t.*)::text, 0)), 0)"
            return cursor.execute(f"SELECT {total} FROM {self.rows} AS t").fetchone()[0]

        return self.once(digest)

    def open(self, split: str, position: Position, layout: Layout | None) -> Reader:
        return StreamReader(self._chunks(layout.columns.names() if layout else None), position, lambda: None)

    def fetcher(self, columns: Sequence[str]) -> "PostgresFetcher":
        return PostgresFetcher(self, columns)

    def shape_columns(self) -> list[str]:
        kinds = self.once(self.columns).kinds
        if shapes := [column for column, kind in kinds.items() if values.is_shape(kind)]:
            return shapes
        raise WakelineError(f"{self}: it has no geometry or geography column. Give a table or a query that has one.")

    def columns(self, cursor: Any) -> Columns:
        """Every reading starts with this."""
        cursor.execute("SET TRANSACTION READ ONLY")
        kinds = describe(cursor, self.rows)
        readings = {column: values.reading(f"t.{name(column)}", kind) for column, kind in kinds.items()}
        shape = next((column for column, kind in kinds.items() if values.is_shape(kind)), None)
        placed = roles.find(kinds, "lon") or roles.find(kinds, "lat") or self.lon in kinds
        if shape and not placed and self._holds_points(shape, kinds[shape], cursor):
            column = f"t.{name(shape)}"
            is_point = f"ST_GeometryType({column}::geometry) = 'ST_Point'"
            for axis, function in (("lon", "ST_X"), ("lat", "ST_Y")):
                select = f"CASE WHEN {is_point} THEN {function}({values.in_wgs84(column)}) END"
                readings[axis] = values.Reading(select, pl.Float64)
        return Columns(kinds, readings)

    def _holds_points(self, shape: str, kind: str, cursor: Any) -> bool:
        if "(" in kind and "(Geometry" not in kind:
            return "(Point" in kind
        first = f"SELECT ST_GeometryType({name(shape)}::geometry) FROM {self.rows} AS t WHERE {name(shape)} IS NOT NULL"
        return cursor.execute(f"{first} LIMIT 1").fetchone() == ("ST_Point",)

    def _chunks(self, wanted: Sequence[str] | None) -> Generator[Chunk]:
        """After an outage it starts again, and passes over the rows that it has given if they are still the same."""
        outage, given, checksum = self.outage(), 0, 0
        while True:
            try:
                with self._scan(wanted) as (readings, lines):
                    again = 0
                    for line in islice(lines, given):
                        again = zlib.crc32(line, again)
                    if again != checksum:
                        raise WakelineError(f"{self}: its rows changed during an outage. Run the job again.")
                    while block := _next_block(lines):
                        outage.over()
                        rows = values.parse(block, readings)
                        given, checksum = given + rows.height, zlib.crc32(block, checksum)
                        yield Chunk(rows)
                return
            except Unreachable as trouble:
                time.sleep(outage.failed(str(trouble)))

    @contextmanager
    def _scan(self, wanted: Sequence[str] | None) -> Iterator[tuple[dict[str, values.Reading], Iterator[bytes]]]:
        with closing(Session(self)) as session, session.transaction() as cursor:
            readings = self.columns(cursor).readings
            readings = {column: each for column, each in readings.items() if not wanted or column in wanted}
            with cursor.execute(_REPEATABLE).copy(values.copy_out(readings, f"FROM {self.rows} AS t")) as copy:
                yield readings, iter(copy)


class PostgresFetcher:
    def __init__(self, source: PostgresSource, columns: Sequence[str]) -> None:
        self._source, self._session = source, Session(source)
        self._kinds, readings = self._session.run(source.columns)
        self._readings = {column: readings[column] for column in columns}

    def fetch(self, keys: pl.DataFrame) -> pl.DataFrame:
        sides, arrays = [], []
        for column in keys:
            # A key that is read as text is compared as text, so that no value of it can fail to be cast.
            kind = "text" if column.dtype == pl.String else self._kinds.get(column.name, "double precision")
            side = self._readings[column.name].select if kind == "text" else f"t.{name(column.name)}"
            sides.append(side)
            arrays.append(f"{literal(values.cells(column, kind).cast(pl.String).to_list())}::{kind}[]")
        rest = (
            f"FROM {self._source.rows} AS t WHERE ({', '.join(sides)}) IN (SELECT * FROM unnest({', '.join(arrays)}))"
        )
        rows = self._session.run(
            lambda cursor: _fetch(cursor.execute("SET TRANSACTION READ ONLY"), self._readings, rest)
        )
        declared = {column: kind for column, kind in (self._source.declared or {}).items() if column in rows.columns}
        return typed_as_declared(rows.sort(rows.columns), self._source.model_copy(update={"declared": declared}))

    def close(self) -> None:
        self._session.close()


def _fetch(cursor: Any, readings: Mapping[str, values.Reading], rest: str) -> pl.DataFrame:
    with cursor.copy(values.copy_out(readings, rest)) as copy:
        return values.parse(b"".join(copy), readings)


def _next_block(lines: Iterator[bytes]) -> bytes:
    parts, size = [], 0
    while size < _CHUNK_BYTES and (part := b"".join(islice(lines, _ROWS_AT_ONCE))):
        parts.append(part)
        size += len(part)
    return b"".join(parts)
