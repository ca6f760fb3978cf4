"""What the steps share that take each track by itself."""

from collections.abc import Iterable, Sequence, Set

from wakeline.columns import SEGMENT
from wakeline.contracts.operator import ByKey, Operator, Output, Routing, Tables
from wakeline.state.table import StateTable


class PerTrack(Operator):
    """Routed by id, so that it runs in the task of the `tracks` before it."""

    def routing(self) -> Sequence[Routing]:
        return (ByKey(("id",)),)


class SegmentBySegment(PerTrack):
    """Passes each segment on at once, with columns added or changed.

    Its only state is `_tracks`, which `open` makes: a record for each track, whose `time` is that of its latest fix.
    """

    forget_after: int
    _tracks: StateTable

    def keeps_key(self) -> bool:
        return True

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        return (SEGMENT | wanted,)

    def advance(self, watermark: int) -> Iterable[Output]:
        self._tracks.forget("time", watermark, self.forget_after)
        return ()

    def snapshot(self) -> Tables:
        return {"tracks": self._tracks.snapshot()}

    def restore(self, tables: Tables) -> None:
        self._tracks.restore(tables["tracks"])
