"""The immutable graph that users build: inputs, and operators on them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    from wakeline.contracts.operator import Operator
    from wakeline.contracts.source import Source


@dataclass(frozen=True, eq=False)
class Input:
    """A logical source: one stream, fed by one or more physical sources."""

    sources: tuple[Source, ...]
    inputs: tuple[()] = ()


@dataclass(frozen=True, eq=False)
class Operation:
    operator: Operator
    inputs: tuple[Node, ...]
    uid: str | None = None
    """The user's name for it, by which it finds its state in a checkpoint."""


Node: TypeAlias = Input | Operation


def upstream(ends: Iterable[Node]) -> list[Node]:
    """The nodes that lead to `ends`, and those, each once and after its inputs."""
    found: dict[Node, None] = {}

    def visit(node: Node) -> None:
        if node not in found:
            for earlier in node.inputs:
                visit(earlier)
            found[node] = None

    for end in ends:
        visit(end)
    return list(found)
