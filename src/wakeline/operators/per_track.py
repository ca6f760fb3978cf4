"""What the steps share that take each track by itself."""

from collections.abc import Sequence

from wakeline.contracts.operator import ByKey, Routing
from wakeline.operators.site import InDegrees


class PerTrack(InDegrees):
    """Routed by id, so that it runs in the task of the `tracks` before it."""

    def routing(self) -> Sequence[Routing]:
        return (ByKey(("id",)),)
