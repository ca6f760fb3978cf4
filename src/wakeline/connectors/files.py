"""Files as a source: one, a pattern or a folder, on this machine or in S3."""

import codecs
import re
from collections.abc import Generator, Sequence
from dataclasses import replace
from typing import Any, Literal

import polars as pl
from pydantic import field_validator

from wakeline import roles
from wakeline.columns import ORDER, TIMESTAMP, attach
from wakeline.connectors.file_listing import Listing, extension
from wakeline.connectors.packing import Packed, reading
from wakeline.connectors.parquet import ParquetFile
from wakeline.connectors.pieces import Piece, PieceReader, StreamReader
from wakeline.connectors.storage import Located, explained
from wakeline.connectors.table import SAMPLE_ROWS, typed_as_declared
from wakeline.connectors.text_files import TextFile
from wakeline.contracts.options import Seconds
from wakeline.contracts.source import Chunk, Layout, Position, Reader, Source
from wakeline.errors import WakelineError
from wakeline.formats.sniffing import EXTENSIONS, format_of
from wakeline.units import SECOND


class FileSource(Located, Source):
    """Each file is a split, as is each file in a zip."""

    format: Literal["parquet", "csv", "json", "gpx", "excel", "nmea", "gtfs", "text"] | None = None
    """The format, if neither the extension nor the first bytes tell it. `text` gives each line as `line`."""
    separator: str | None = None
    """CSV: the character between cells, if it is not a comma, a semicolon, a tab or a bar."""
    encoding: str | None = None
    """The encoding of text, if it is not UTF-8, UTF-16 or Windows-1252."""
    sheet: str | None = None
    """Excel: the sheet to read. The default is the one with the most rows."""
    row_interval: Seconds | None = None
    """For a file with no times: take its lines to be this far apart, counting from 1970."""

    @field_validator("format", mode="before")
    @classmethod
    def _by_extension(cls, format: Any) -> Any:
        return EXTENSIONS.get(format) or format if isinstance(format, str) else format

    @field_validator("separator")
    @classmethod
    def _one_character(cls, separator: str | None) -> str | None:
        separator = "\t" if separator in ("tab", "\\t") else separator
        if separator is not None and not re.fullmatch(r"[\t !#-/:-@\[-`{-~]", separator):
            raise ValueError("give one punctuation mark, a space or 'tab'")
        return separator

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "".encode(encoding or "utf-8")
        except LookupError:
            raise ValueError(f"'{encoding}' is unknown. Give one such as cp1251 or latin-1") from None
        return encoding and codecs.lookup(encoding).name

    @property
    def finite(self) -> bool:
        return True

    @property
    def _listing(self) -> Listing:
        return Listing(self.store, self.path)

    def files(self) -> list[str]:
        """The stored files that the path names."""
        return self._listing.files()

    def splits(self) -> Sequence[str]:
        return self._listing.splits()

    def version(self, split: str) -> Any:
        with explained(split, "read"):
            return list(self.store.stamp(Packed.named(self.store, split).path) or ())

    def sample(self) -> pl.DataFrame:
        """The first rows of each file whose columns may differ from those before it."""
        samples, seen = list[pl.DataFrame](), set[object]()
        for split in self.splits():
            with reading(split):
                file = self._file(split)
                if (signature := file.signature()) in seen:
                    continue
                rows = file.sample() if isinstance(file, TextFile) else typed_as_declared(file.sample(), self)
                seen |= {signature} if signature and rows.height else set()
                if rows.width:
                    if self.row_interval and (time := roles.find(rows.columns, "time", self.time)):
                        raise WakelineError(f"it has times in '{time}'. Leave out --row-interval.")
                    rows = self._timed(rows, 1).head(SAMPLE_ROWS if len(samples) < 10 else 20)
                    rows = rows.rename(self._as_in_first(samples[0], rows)) if samples else rows
                    samples.append(_labelled(rows, self._listing.folder_labels(split)))
        if not samples:
            raise WakelineError(f"{self}: there are no rows in it that can be read. Check the file and its format.")
        with reading(self.path):
            sample = _together(samples, self.time)
        return _labelled(sample, {"id": ""}) if self._is_one_object(samples) else sample

    def narrow(self, layout: Layout) -> Layout:
        """Types guessed from the first rows are checked against all, for the columns that the job uses."""
        fixed = {*layout.notes.get("roles", layout.roles).values(), *(self.declared or ())}
        kinds = {**layout.columns, **{name: pl.Null() for name in layout.notes.get("empty", ())}}
        kinds = {name: kinds[name] for name in layout.columns if name not in fixed and kinds[name] != pl.String}
        for split in self.splits() if kinds else ():
            with reading(split):
                if isinstance(file := self._file(split), TextFile):
                    kinds = file.widened(layout, kinds)
        found = {name: kind for name, kind in kinds.items() if kind != pl.Null}
        return replace(layout, columns=pl.Schema({**layout.columns, **found}))

    def open(self, split: str, position: Position, layout: Layout | None) -> Reader:
        assert layout is not None
        labels = self._listing.folder_labels(split)
        if layout.roles.get("id") == "id":
            labels.setdefault("id", self._listing.name_of(split))
        labels = {name: label for name, label in labels.items() if name in layout.columns}
        if self.row_interval:
            layout = replace(layout, columns=pl.Schema({n: kind for n, kind in layout.columns.items() if n != "time"}))
        with reading(split):
            packed = Packed.named(self.store, split)
            file = self._file(split, packed)
            if isinstance(file, TextFile):
                return StreamReader(self._text_chunks(split, file, layout, labels), position, lambda: packed.progress)
            own = roles.matched(layout.columns, file.names(), layout.roles)
            pieces = file.pieces(layout, own)

        def read(piece: Piece) -> pl.DataFrame:
            with reading(split):
                rows = file.rows(piece.start, piece.rows, list(own.values()))
            rows = pl.DataFrame([rows[there].alias(name) for name, there in own.items()] or rows)
            return self._timed(_labelled(rows, labels), piece.start + 1)

        return PieceReader(pieces, read, position)

    def _text_chunks(self, split: str, file: TextFile, layout: Layout, labels: dict[str, str]) -> Generator[Chunk]:
        with reading(split):
            absent = [name for name in labels if file.lacks(name)]
            for chunk in file.chunks(file.decoder(layout)):
                yield Chunk(self._timed(_labelled(chunk.rows.drop(absent, strict=False), labels), 1), chunk.rejects)

    def _timed(self, rows: pl.DataFrame, first: int) -> pl.DataFrame:
        """With the times that `row_interval` asks for. Rows with no line numbers are counted from `first`."""
        if not self.row_interval:
            return rows
        lines = rows[ORDER] if ORDER in rows else pl.int_range(first, first + rows.height, eager=True)
        return attach(rows, ((lines - 1) * round(self.row_interval * SECOND)).cast(TIMESTAMP).alias("time"))

    def _file(self, split: str, packed: Packed | None = None) -> ParquetFile | TextFile:
        packed = packed or Packed.named(self.store, split)
        format = self.format or EXTENSIONS.get(extension(split)) or format_of(packed.head(2**16))
        return ParquetFile(packed) if format == "parquet" else TextFile(packed, format, self)

    def _as_in_first(self, first: pl.DataFrame, rows: pl.DataFrame) -> dict[str, str]:
        """How to rename a later file's columns. It has to have the time and the position if the first does."""
        found = {role: name for role in roles.ROLES if (name := roles.find(first.columns, role, getattr(self, role)))}
        own = roles.matched(first.columns, rows.columns, found)
        if missing := [name for role, name in found.items() if name not in own and rows.height and role != "id"]:
            raise WakelineError(f"it lacks the column '{missing[0]}' of the files before it. Read it separately.")
        return {there: name for name, there in own.items()}

    def _is_one_object(self, samples: list[pl.DataFrame]) -> bool:
        """There is no id, and no file is often in two places at once, as it would be with an id we did not know."""
        names = samples[0].columns
        # GeoJSON's features often have ids that only number them.
        if (
            "feature_id" in names
            and pl.concat([rows["feature_id"] for rows in samples if "feature_id" in rows]).is_unique().all()
        ):
            names.remove("feature_id")
        time, lon, lat = (roles.find(names, role, getattr(self, role)) for role in ("time", "lon", "lat"))
        if self.id or roles.find(names, "id") or not (time and lon and lat):
            return False
        if any(re.search(r"(?:[\W_][iI]|[a-z]I)[dD]$", name) for name in names):
            return False
        fixes = [rows.select(time, lon, lat).drop_nulls().unique() for rows in samples if rows.height]
        return all(rows[time].n_unique() >= 0.8 * rows.height for rows in fixes)


def _labelled(rows: pl.DataFrame, labels: dict[str, str]) -> pl.DataFrame:
    """With a column for each label that it does not have already."""
    added = [
        pl.repeat(text, rows.height, dtype=pl.String, eager=True).alias(name)
        for name, text in labels.items()
        if name not in rows
    ]
    return pl.DataFrame([*added, *rows.get_columns()]) if added else rows


def _together(samples: list[pl.DataFrame], named_time: str | None) -> pl.DataFrame:
    """Samples end to end. Each file's times are read in its own way, so one way stands for all."""
    time = roles.find(samples[0].columns, "time", named_time)
    if time and len({rows.schema.get(time) for rows in samples}) > 1:
        samples = [rows.with_columns(pl.col(time).cast(pl.String)) if time in rows else rows for rows in samples]
    return pl.concat(samples, how="diagonal_relaxed").cast({pl.Null: pl.String})
