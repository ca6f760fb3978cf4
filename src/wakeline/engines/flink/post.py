"""Rows on their way from one task to the next stage's, as Flink records."""

import pickle
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import polars as pl

from wakeline.columns import stack
from wakeline.engines.flink.messages import Blueprint, Envelope, Round
from wakeline.planning.steps import Edge
from wakeline.runtime.stage import Parcel, route
from wakeline.units import BEGINNING

# Flink passes a record of over 5 MB through a file.
_RECORD_BYTES = 3_000_000


class Letter(NamedTuple):
    stage: int
    key: int
    heading: bytes
    rows: bytes = b""


class Outbox:
    """Gathers one sender's rows, so that each receiver gets few and large records."""

    def __init__(self, blueprint: Blueprint, steps: Iterable[int]) -> None:
        senders, self._keys = set(steps), blueprint.keys
        self._edges = [edge for stage in blueprint.stages.values() for edge in stage.steps[0].edges]
        self._edges = [edge for edge in self._edges if edge.sender in senders]
        self._parcels: dict[tuple[int, int, int], list[Parcel]] = {}
        self.rows = 0

    def edges(self, step: int) -> list[tuple[Edge, int]]:
        """The edges by which a step's rows leave their task, each with the number of tasks that it leads to."""
        return [(edge, len(self._keys[edge.receiver])) for edge in self._edges if edge.sender == step]

    def add(self, edge: Edge, batch: pl.DataFrame, sender: int) -> None:
        for task, parcel in route(edge, batch, sender, len(self._keys[edge.receiver])):
            self._parcels.setdefault((edge.receiver, edge.port, task), []).append(parcel)
        self.rows += batch.height

    def send(self, round: Round, sender: int, settled: Mapping[int, int], last: bool) -> Iterator[Letter]:
        """Every receiver hears from every sender, with rows or without. Only its last record moves time on."""
        self.rows = 0
        for edge in self._edges:
            closing = pickle.dumps(Envelope(round, edge.port, sender, settled[edge.sender], last))
            opening = pickle.dumps(Envelope(round, edge.port, sender, BEGINNING, last=False))
            for task, key in enumerate(self._keys[edge.receiver]):
                *first, final = _encoded(self._parcels.pop((edge.receiver, edge.port, task), []))
                yield from (Letter(edge.receiver, key, opening, rows) for rows in first)
                yield Letter(edge.receiver, key, closing, final)


def _encoded(parcels: list[Parcel]) -> list[bytes]:
    if not parcels:
        return [b""]
    rows = stack([parcel.unpack() for parcel in parcels])
    pieces = int(rows.estimated_size()) // _RECORD_BYTES + 1
    return [piece.write_ipc_stream(None).getvalue() for piece in rows.iter_slices(-(-rows.height // pieces))]


def decoded(rows: bytes) -> pl.DataFrame | None:
    return pl.read_ipc_stream(rows) if rows else None
