"""Which step of a checkpoint is which step of the job that resumes it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Described = Mapping[str, Any]
"""A step in a fingerprint."""


@dataclass
class _Identity:
    step: Described
    lineage: tuple[str, ...]
    """The kinds of the stateful steps before it, from the input on."""
    making: int
    """A hash of its options and of those of every step before it."""
    inputs: set[str]
    outputs: set[str] = field(default_factory=set)


def pair_steps(old: Sequence[Described], new: Sequence[Described]) -> dict[int, int]:
    """For each old step that lives on, its number in the new job.

    A step is known by its uid, or else by its kind and the stateful steps before it. If one of those has come or
    gone, it is still known by lying between the same input and output. The likeliest pairs are made first.
    """
    before, after = _identities(old), _identities(new)
    candidates = [
        (*likeness, -abs(was - now), -was, -now)
        for was, one in enumerate(before)
        for now, other in enumerate(after)
        if (likeness := _likeness(one, other))
    ]
    pairs: dict[int, int] = {}
    for *_, was, now in sorted(candidates, reverse=True):
        if -was not in pairs and -now not in pairs.values():
            pairs[-was] = -now
    return pairs


def _likeness(old: _Identity, new: _Identity) -> tuple[float, ...] | None:
    uids = old.step["uid"], new.step["uid"]
    if old.step["kind"] != new.step["kind"] or (all(uids) and uids[0] != uids[1]):
        return None
    inputs, outputs = _overlap(old.inputs, new.inputs), _overlap(old.outputs, new.outputs)
    if old.step["kind"] == "write":
        return (outputs, inputs) if outputs else None
    if not (all(uids) or old.lineage == new.lineage or (inputs and outputs)):
        return None
    same_options = old.step["options"] == new.step["options"]
    return all(uids), inputs, outputs, old.making == new.making, old.lineage == new.lineage, same_options


def _overlap(one: set[str], other: set[str]) -> float:
    return len(one & other) / max(1, len(one | other))


def _identities(steps: Sequence[Described]) -> list[_Identity]:
    found: list[_Identity] = []
    for step in steps:
        senders = [found[number] for number in step["inputs"]]
        lineage = [kind for each in senders for kind in (*each.lineage, *[each.step["kind"]] * each.step["stateful"])]
        making = hash((repr(step["options"]), *step["expressions"], *(each.making for each in senders)))
        inputs = set(step["options"]["from"]) if step["kind"] == "read" else set().union(*(s.inputs for s in senders))
        found.append(_Identity(step, tuple(dict.fromkeys(lineage)), making, inputs))
    for each in reversed(found):
        if each.step["kind"] == "write":
            each.outputs.add(each.step["options"]["to"])
        for number in each.step["inputs"]:
            found[number].outputs |= each.outputs
    return found
