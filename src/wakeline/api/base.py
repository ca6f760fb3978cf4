"""What the families of stream methods have in common."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias, cast

from wakeline.api.uids import TakesUids
from wakeline.errors import WakelineError
from wakeline.plan import Input, Node, Operation, upstream

if TYPE_CHECKING:
    from wakeline.api.stream import Stream
    from wakeline.api.tracks import Tracks
    from wakeline.contracts.operator import Operator

Names: TypeAlias = str | Sequence[str]


def as_names(names: Names | None) -> tuple[str, ...]:
    """One column name or several, each once."""
    if names is None:
        return ()
    listed = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not all(isinstance(name, str) for name in listed):
        raise WakelineError(f"Cannot use {names!r:.60} as column names. Give a name as text, or a list of them.")
    return tuple(dict.fromkeys(listed))


@dataclass(frozen=True, eq=False, repr=False)
class StreamBase(TakesUids):
    _node: Node

    def _then(self, operator: Operator, *others: StreamBase) -> Stream:
        """The stream that `operator` makes of this one and, on its further ports, of `others`."""
        from wakeline.api.stream import Stream

        return Stream(Operation(operator, (self._node, *(other._node for other in others))))

    def _named(self, role: str) -> str | None:
        """The column that `read` was told is the id, time, lon or lat."""
        inputs = (node for node in upstream([self._node]) if isinstance(node, Input))
        return next((getattr(s, role) for node in inputs for s in node.sources if getattr(s, role)), None)


@dataclass(frozen=True, eq=False, repr=False)
class TracksBase(StreamBase):
    """A stream of segments. Both limits are in microseconds, and the second is at least the first."""

    _max_gap: int
    _forget_after: int
    _jitter: float
    """In metres."""

    def _then_tracks(self, operator: Operator) -> Tracks:
        """For an operator whose output is segments again."""
        return cast("Tracks", replace(self, _node=Operation(operator, (self._node,))))

    def _carrying(self, keep: Names | None) -> Tracks:
        """These tracks, with each `keep` column holding its track's latest value that is not null."""
        from wakeline.operators.forward_fill import ForwardFill

        names = as_names(keep)
        return self._then_tracks(ForwardFill(names, self._forget_after)) if names else cast("Tracks", self)
