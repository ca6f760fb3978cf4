"""CSV, with any of the usual separators."""

import re
from dataclasses import asdict
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from wakeline import roles
from wakeline.contracts.operator import Rejects
from wakeline.contracts.source import Chunk, Layout, Source
from wakeline.errors import WakelineError
from wakeline.formats.csv_header import SEARCHED_LINES, Header, find_header
from wakeline.formats.messages import Frames, Lines, Positions
from wakeline.formats.records import RecordDecoder


class CsvDecoder(RecordDecoder):
    """A quoted cell may hold line breaks in a file or within a message. On a live feed of lines, a line is a row."""

    def __init__(self, source: Source, layout: Layout | None) -> None:
        super().__init__(source, layout)
        self._header: Header | None = None
        self._waiting = Lines(b"", 0)
        self._places: dict[str, int] = {}

    def state(self) -> Any:
        waiting = [self._waiting.data.decode(), self._waiting.positions.tolist()]
        return super().state() | {"header": self._header and asdict(self._header), "waiting": waiting}

    def restore(self, state: Any) -> None:
        super().restore(state)
        if state:
            self._header = state["header"] and Header(**state["header"])
            self._waiting = Lines(state["waiting"][0].encode(), state["waiting"][1])

    def decode(self, frames: Frames, positions: Positions) -> Chunk:
        lines, rejects = Lines(frames, positions).readable()
        in_file = self.source.finite and isinstance(frames, bytes)
        if len(self._waiting):
            lines = Lines(self._waiting.data + lines.data, np.append(self._waiting.positions, lines.positions))
        if self._header is None:
            lines = self._after_file_header(lines) if in_file else self._after_feed_header(lines, rejects)
        if self._header and (again := self._header.text.lstrip("\ufeff")) and again.encode() in lines.data:
            lines = lines.without(np.flatnonzero((lines.texts().str.strip_prefix("\ufeff") == again).to_numpy()))
        joined = np.ones(len(lines), bool) if in_file else np.append(np.diff(lines.positions) == 0, False)
        return self._rows(lines, joined, rejects)

    def flush(self) -> Chunk:
        return self._rows(self._waiting, np.arange(len(self._waiting), 0, -1) > 1, [])

    def _after_file_header(self, lines: Lines) -> Lines:
        top = [line.decode().rstrip("\r") for line in lines.data[: 2**21].split(b"\n", SEARCHED_LINES)[:-1]]
        self._header = find_header(top, self.source, whole_file=True)
        return lines.after(self._header.lines if self._header else len(lines))

    def _after_feed_header(self, lines: Lines, rejects: list[Rejects]) -> Lines:
        """Frame by frame, so that it does not matter how many have come. Those that tell nothing are set aside."""
        texts, skipped = lines.data.decode().split("\n"), []
        firsts = np.flatnonzero(np.diff(lines.positions, prepend=lines.positions[:1] - 1)).tolist()
        for first, end in pairwise([*firsts, len(lines)]):
            open_quote = texts[first].count('"') % 2
            if header := self._feed_header("\n".join(texts[first : end if open_quote else first + 1])):
                self._header = header
                break
            skipped += [number for number in range(first, end) if texts[number].strip()]
        rejects += lines.set_aside("unknown columns", np.array(skipped, int))
        return lines.after(first + self._header.lines if self._header else len(lines))

    def _feed_header(self, line: str) -> Header | None:
        try:
            header = find_header([line.rstrip("\r")], self.source, whole_file=False)
        except WakelineError as error:
            if self.layout is None:
                raise WakelineError(f"{self.source}: {error}") from error
            return None
        wanted = self.layout.columns if self.layout else ()
        return header if header and all(roles.same(header.names, name) for name in wanted) else None

    def _rows(self, lines: Lines, joined: NDArray[np.bool_], rejects: list[Rejects]) -> Chunk:
        self._waiting = Lines(b"", 0)
        if self._header is None or not len(lines):
            return Chunk(rejects=rejects)
        header = self._header
        if not self._places:
            self._places = self._match(header) or {name: place for place, name in enumerate(header.names)}
        places = sorted(set(self._places.values()))
        cells = _plain_cells(lines, header, places)
        numbers = np.arange(len(lines))
        if cells is None:
            cells, numbers = self._tidied_cells(lines, joined, header, places, rejects)
        if not len(numbers):
            return Chunk(rejects=rejects)
        values = {name: cells[places.index(place)] for name, place in self._places.items()}
        if not self._columns():
            self.decimal_comma = header.separator == ";"
            self._guess({name: self.narrowest(column[:1]) for name, column in values.items()})
            self._columns()
        for name, column in values.items():
            if header.padded or name == self._roles.get("id"):
                values[name] = _trimmed(column)
        if not self.decimal_comma:
            position = values.get(self._roles.get("lon", ""), pl.Series(dtype=pl.String))[:100]
            self.decimal_comma = header.separator == ";" or (
                self.source.finite and "," in "".join(position.drop_nulls())
            )
        return self._typed(values, lines, numbers, rejects)

    def _match(self, header: Header) -> dict[str, int]:
        """The place of each column to parse. Files of one input may differ in their order and spelling of names."""
        names = list(header.names)
        own = roles.matched(self._columns(names), names, self._roles)
        return {name: names.index(there) for name, there in own.items()} or ({"": 0} if self.layout else {})

    def no_rows(self) -> pl.DataFrame:
        kinds = self._columns(self._header.names) if self._header else {}
        return pl.DataFrame(schema={name: kinds[name] for name in self._delivered})

    def _tidied_cells(
        self, lines: Lines, joined: NDArray[np.bool_], header: Header, places: list[int], rejects: list[Rejects]
    ) -> tuple[list[pl.Series], NDArray[np.intp]]:
        from wakeline.formats import csv_rows

        wanted = np.isin(np.arange(len(header.names)), places)
        out = np.empty(len(lines.data) + len(lines), np.uint8)
        verdicts = np.full(len(lines), csv_rows.NO_ROW, np.int8)
        size = csv_rows.tidy(np.frombuffer(lines.data, np.uint8), ord(header.separator), wanted, joined, out, verdicts)
        worst = verdicts.max()
        if worst == csv_rows.UNFINISHED:
            self._waiting = lines.after(int(verdicts.argmax()))
        if worst > csv_rows.NO_ROW:
            for fault, reason in csv_rows.FAULTS.items():
                rejects += lines.set_aside(reason, np.flatnonzero(verdicts == fault))
        ends = chr(csv_rows.CELL_END), chr(csv_rows.ROW_END)
        cells = _parse(out[:size].data, *ends, len(places) + 1, list(range(len(places))))
        return cells, np.flatnonzero(verdicts == csv_rows.ROW)


def _plain_cells(lines: Lines, header: Header, places: list[int]) -> list[pl.Series] | None:
    """The cells, if every line has the right number and no quotes: nothing has to be tidied."""
    separator, width = header.separator.encode(), len(header.names)
    if b'"' in lines.data:
        return None
    others = bytes(range(256)).translate(None, separator + b"\n\x1e\x1f")
    if lines.data.translate(None, others) != (separator * (width - 1) + b"\n") * len(lines) or width == 1:
        return None
    cells = _parse(lines.data, header.separator, "\n", width, places)
    blank = all(column.has_nulls() for column in cells) and re.search(
        b"(?m)^[%b]+\r?$" % re.escape(separator), lines.data
    )
    return None if blank else cells


def _parse(data: bytes | memoryview, separator: str, end: str, width: int, places: list[int]) -> list[pl.Series]:
    # A header of our own also keeps Polars from taking the first bytes for a sign of compression.
    names = [f"c{place}" for place in range(width)]
    table = pl.read_csv(
        b"".join([(separator.join(names) + end).encode(), data]),
        schema=dict.fromkeys(names, pl.String),
        columns=places,
        separator=separator,
        eol_char=end,
        quote_char=None,
    )
    return table.get_columns()


def _trimmed(text: pl.Series) -> pl.Series:
    text = text.str.strip_chars()
    empty = text.eq_missing("")
    return text.set(empty, None) if empty.any() else text
