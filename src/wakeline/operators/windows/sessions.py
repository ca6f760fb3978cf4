"""Session windows."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import polars as pl

from wakeline.columns import TIME, attach
from wakeline.contracts.operator import Output
from wakeline.kernel import Array, view
from wakeline.operators.windows.base import BOUNDS, bounds
from wakeline.operators.windows.bursts import ENDS, Bursts
from wakeline.state.groups import Ranges
from wakeline.units import END

_WORTH_MERGING = 32


@dataclass
class SessionWindow(Bursts):
    gap: int

    _adjustable = ("gap",)

    @property
    def _silence(self) -> int:
        return self.gap

    @property
    def _enough(self) -> int:
        return _WORTH_MERGING if self.summary.combinable else END

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        output = self._bind_window(schemas[0], BOUNDS)
        self._require_time(True, "a session")
        return output

    def _settle(
        self, rows: pl.DataFrame, bursts: Ranges, slots: Array, over: Array, watermark: int
    ) -> Iterable[Output]:
        times, ends = view(rows[TIME]), view(rows[ENDS])
        ended, going = bursts.pick(over), bursts.pick(~over)
        yield from self._report(rows, ended, lambda n, _: bounds(times[ended.starts[n]], ends[ended.ends[n] - 1]))
        if self.summary.combinable and len(going.starts):
            self._hold(attach(self.summary.merge(rows, going), pl.Series(ENDS, ends[going.ends - 1])))
        else:
            self._hold(rows[going.members()])
