"""The work within a region: pairing legs, and tracing the stretches for which they are in range."""

from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakeline.columns import KEY, attach, only, stack, visible
from wakeline.contracts.operator import ByKey, Operator, Output, Routing, Tables, Task
from wakeline.kernel import Array
from wakeline.operators.proximity.leg_index import LegIndex
from wakeline.operators.proximity.pairs import SIDES, side_by_side
from wakeline.operators.proximity.records import LEG, PAIR, RECORD, REGION, STRETCH, joined, pack, packed_type, unpack
from wakeline.operators.proximity.stretches import OpenStretches, trace
from wakeline.units import BEGINNING

_ROWS_AT_ONCE = 1 << 17


@dataclass
class Meet(Operator):
    """Legs in, from one fleet or two; out come stretches, with the labels of both tracks.

    It does not wait for the watermark, which only tells it when to let go of a leg.
    """

    within: float
    max_gap: int
    fleets: int = 1
    joins: bool = True
    """Whether to join a round's stretches. That keeps a crowd's output as small as its number of pairs."""

    def routing(self) -> Sequence[Routing]:
        return (ByKey((REGION,)),) * self.fleets

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self._names = visible(schemas[0])
        fleets = [pl.DataFrame(schema=schema).select(self._names) for schema in schemas]
        labels = pl.concat(fleets, how="vertical_relaxed").schema
        self._labels = pl.Schema({**labels, KEY: pl.Int64()})
        self._legs = pl.Schema({**self._labels, RECORD: packed_type(LEG)})
        sides = {name + side: dtype for side in SIDES for name, dtype in labels.items()}
        return pl.Schema({**sides, RECORD: packed_type(STRETCH), PAIR: pl.Int64()})

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        return [{*self._names, RECORD, REGION, KEY}] * self.fleets

    def open(self, task: Task) -> None:
        self._index = LegIndex(self.within, self.max_gap, self.fleets == 2, self._labels)
        self._new = [pl.DataFrame(schema=self._legs)]
        self._traced = np.empty(2048, STRETCH)
        self._most_stretches = task.memory // (2 * STRETCH.itemsize)

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        legs = only(batch, self._legs.names())
        self._new.append(legs.cast(self._legs) if self.fleets == 2 else legs)
        return ()

    def advance(self, watermark: int) -> Iterable[Output]:
        if len(self._new) > 1:
            legs, self._new = self._new[1:], self._new[:1]
            stretches = OpenStretches()
            for traced in self._trace(self._file(legs, watermark, search=True)):
                if not self.joins:
                    yield self._labelled(joined([traced]))
                    continue
                stretches.join(traced)
                if stretches.count > self._most_stretches:
                    yield from self._hand_on(stretches)
                    stretches = OpenStretches()
            yield from self._hand_on(stretches)
        self._index.advance(watermark)

    def snapshot(self) -> Tables:
        legs, labels = self._index.needed()
        return {"paired": attach(labels, pack(legs)), "new": stack(self._new)}

    def restore(self, tables: Tables) -> None:
        list(self._file([tables["paired"]], BEGINNING, search=False))
        self.process(0, tables["new"])

    def _file(self, batches: Sequence[pl.DataFrame], watermark: int, search: bool) -> Iterator[Array]:
        legs = [unpack(chunk, LEG) for batch in batches for chunk in batch[RECORD].get_chunks()]
        return self._index.add(legs, only(stack(batches), self._labels.names()), watermark, search)

    def _trace(self, found: Iterator[Array]) -> Iterator[Array]:
        for pairs in found:
            done = 0
            while (before := done) < len(pairs):
                done, count = trace(self._index.legs, self._index.rows, pairs, done, self.within, self._traced)
                if count:
                    yield self._traced[:count]
                elif done == before:
                    self._traced = np.empty(2 * len(self._traced), STRETCH)

    def _hand_on(self, stretches: OpenStretches) -> Iterator[pl.DataFrame]:
        for first in range(0, stretches.count, _ROWS_AT_ONCE):
            yield self._labelled(stretches.rows[first : first + _ROWS_AT_ONCE])

    def _labelled(self, stretches: Array) -> pl.DataFrame:
        both = only(self._index.labels.take(np.concatenate([stretches["row_a"], stretches["row_b"]])), self._names)
        labels = side_by_side(both.slice(0, len(stretches)), both.slice(len(stretches)))
        return pl.DataFrame([*labels, pack(stretches), pl.Series(PAIR, stretches["pair"].copy())])
