"""NMEA AIS: a row for each position report. Kernels read the sentences and positions, and pyais the static reports."""

import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from wakeline.columns import ORDER, TIMESTAMP
from wakeline.contracts.operator import Rejects
from wakeline.contracts.source import Chunk, Layout, Source
from wakeline.formats import ais_reports
from wakeline.formats.ais_sentences import SENTENCE, Kind, scan
from wakeline.formats.ais_vessels import STATIC_TYPES, Vessels, read_static
from wakeline.formats.messages import Decoder, Frames, Lines, Positions, unparsed
from wakeline.formats.times import TimeReading
from wakeline.kernel import Array

SCHEMA = pl.Schema(
    {
        "mmsi": pl.String,
        "time": TIMESTAMP,
        **ais_reports.COLUMNS,
        "name": pl.String,
        "ship_type": pl.Int64,
        "message_type": pl.Int64,
    }
)
FRAGMENT_PATIENCE = 1000
"""The lines within which a message has to be complete."""
_LONGEST_FRAGMENT = 1000
_REASONS = {Kind.UNREADABLE: "unreadable sentence", Kind.BAD_CHECKSUM: "bad checksum", Kind.EMPTY: "empty message"}


class _Unfinished(NamedTuple):
    """The fragments of a message so far. All but `parts` and `payload` are from the first."""

    line: int
    position: int
    stamp: int
    text: str
    parts: int
    payload: str


class NmeaDecoder(Decoder):
    def __init__(self, source: Source, layout: Layout | None) -> None:
        super().__init__(source, layout)
        self._reading = TimeReading(source.timezone, source.date_order)
        self._vessels = Vessels()
        self._unfinished: dict[int, _Unfinished] = {}
        self._lines = self._announced = 0
        # A recording is never stamped with the time of reading, so whether it has times takes a look.
        self._timed = not source.finite or (layout is not None and "time" in layout.columns)

    def schema(self) -> pl.Schema | None:
        return None if self.source.finite else SCHEMA

    def decode(self, frames: Frames, positions: Positions) -> Chunk:
        lines, rejects = Lines(frames, positions).readable()
        starts, sentences = lines.starts(), np.zeros(len(lines), SENTENCE)
        self._announced = scan(np.frombuffer(lines.data, np.uint8), starts, sentences, self._announced)
        self._read_dates(lines.data, sentences)
        content, abandoned = self._join_fragments(lines, starts, sentences)
        self._lines += len(lines)

        data, kinds = np.frombuffer(content, np.uint8), sentences["kind"].copy()
        whole = np.flatnonzero(kinds == Kind.WHOLE)
        begins, ends = sentences["start"][whole], sentences["end"][whole]
        types = ais_reports.message_types(data, begins)
        needed = ais_reports.SHORTEST_REPORT[types]
        short = ends - begins < needed
        fixes = np.flatnonzero((needed > 0) & ~short)
        statics = np.flatnonzero(np.isin(types, STATIC_TYPES, kind="table") & ~short)
        bounds = zip(begins[statics].tolist(), ends[statics].tolist(), strict=True)
        records = [read_static(content[begin:end]) for begin, end in bounds]
        short[statics] = [record is None for record in records]

        ids, values = ais_reports.read_reports(data, begins[fixes])
        fixes_before = np.searchsorted(fixes, statics[~short[statics]])
        columns = [
            pl.Series("mmsi", ids).cast(pl.String).str.zfill(9),
            *self._times(sentences["stamp"][whole[fixes]]),
            *values,
            *self._vessels.describe(ids, b"".join(filter(None, records)), fixes_before),
            pl.Series("message_type", types[fixes]),
            pl.Series(ORDER, lines.positions[whole[fixes]]),
        ]
        for kind, reason in _REASONS.items():
            rejects += lines.set_aside(reason, np.flatnonzero(kinds == kind))
        rejects += lines.set_aside("damaged message", whole[short]) + _incomplete(abandoned)
        return Chunk(pl.DataFrame(columns), rejects)

    def flush(self) -> Chunk:
        abandoned, self._unfinished = list(self._unfinished.values()), {}
        return Chunk(rejects=_incomplete(abandoned))

    def state(self) -> Any:
        return {
            "lines": self._lines,
            "announced": self._announced,
            "unfinished": [[group, *message] for group, message in self._unfinished.items()],
            "vessels": list(self._vessels.saved),
        }

    def restore(self, state: Any) -> None:
        self._lines, self._announced = state["lines"], state["announced"]
        self._unfinished = {group: _Unfinished(*message) for group, *message in state["unfinished"]}
        self._vessels = Vessels(state["vessels"])

    def _read_dates(self, data: bytes, sentences: Array) -> None:
        """Some loggers write a date and time before or after each sentence."""
        dated = np.flatnonzero((sentences["stamp"] == 0) & (sentences["note_end"] > 0))
        if len(dated):
            bounds = zip(sentences["note_start"][dated].tolist(), sentences["note_end"][dated].tolist(), strict=True)
            notes = pl.Series([data[start:end] for start, end in bounds]).cast(pl.String)
            times = self._reading.microseconds(notes.str.strip_chars(" \t,;:|[]\"'\ufeff"))
            sentences["stamp"][dated] = times.fill_null(0).clip(0).to_numpy()

    def _times(self, stamps: Array) -> Iterator[pl.Series]:
        if not self.source.finite:
            stamps[stamps == 0] = time.time_ns() // 1000
        self._timed |= self.layout is None and bool(stamps.any())
        if self._timed:
            times = self._reading.microseconds(pl.Series("time", stamps))
            yield times.scatter(np.flatnonzero(stamps == 0), None).cast(TIMESTAMP)

    def _join_fragments(self, lines: Lines, starts: Array, sentences: Array) -> tuple[bytes, list[_Unfinished]]:
        """Make each last fragment a whole sentence, whose payload follows the lines in the bytes that this gives."""
        data, unfinished = lines.data, self._unfinished
        joined, size, abandoned = [data], len(data), []
        rows = np.flatnonzero(sentences["kind"] == Kind.FRAGMENT)
        places = (rows, lines.positions[rows], starts[rows], starts[rows + 1])
        for row, position, first, last, fields in zip(
            *(each.tolist() for each in (*places, sentences[rows])), strict=True
        ):
            _, start, end, stamp, _, _, part, parts, group = fields
            line, payload = self._lines + row, data[start : min(end, start + _LONGEST_FRAGMENT)].decode()
            message = unfinished.pop(group, None)
            if message and message.parts + 1 == part and line - message.line <= FRAGMENT_PATIENCE:
                message = _Unfinished(
                    *message[:2], message.stamp or stamp, message.text, part, message.payload + payload
                )
            else:
                abandoned += [message] if message else []
                text = data[first : min(last, first + _LONGEST_FRAGMENT)].decode(errors="ignore")
                message = _Unfinished(line, position, stamp, text, 1, payload)
            if message.parts != part:
                abandoned.append(message)
            elif part < parts:
                unfinished[group] = message
            else:
                joined.append(message.payload.encode())
                kind = Kind.WHOLE if message.payload else Kind.EMPTY
                sentences[row] = (kind, size, size := size + len(message.payload), message.stamp, 0, 0, 1, 1, 0)
        oldest = self._lines + len(lines) - FRAGMENT_PATIENCE
        abandoned += [unfinished.pop(group) for group in list(unfinished) if unfinished[group].line < oldest]
        return b"".join(joined), abandoned


def _incomplete(messages: list[_Unfinished]) -> list[Rejects]:
    texts, positions = [each.text.encode() for each in messages], [each.position for each in messages]
    return unparsed("incomplete message", texts, positions)
