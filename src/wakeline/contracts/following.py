"""What a live source adds if it is made of finite splits that keep arriving, as a folder is of files."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from wakeline.contracts.source import Source


@runtime_checkable
class Followable(Protocol):
    """The engine reads each split once, and puts those that arrive together in time order."""

    def arrived(self, known: Mapping[str, Any]) -> dict[str, Any]:
        """The splits that are there and complete, each with its `version`. Those in `known` need no second check."""

    def only(self, splits: Sequence[str]) -> Source:
        """A finite source of these splits."""
