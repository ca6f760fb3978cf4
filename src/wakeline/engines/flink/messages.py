"""What the parts of a job tell one another."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from wakeline.columns import ORDER, only
from wakeline.contracts.operator import Count, Rejects
from wakeline.contracts.sink import Token
from wakeline.planning.steps import Stage
from wakeline.runtime.intake.watermarks import NO_SILENCE, Silence
from wakeline.runtime.observer import Question, SplitProgress
from wakeline.runtime.settings import Settings


@dataclass(frozen=True)
class Blueprint:
    """What every worker is given. A stage is known by the number of its first step."""

    stages: Mapping[int, Stage]
    """An output that the client writes has no sink here."""
    keys: Mapping[int, Sequence[int]]
    """For each task of each stage, a key that Flink routes to it."""
    senders: Mapping[int, int]
    """For each step, the number of tasks that send its output."""
    settings: Settings
    keeps_rejects: bool

    @property
    def tasks(self) -> int:
        return sum(map(len, self.keys.values()))

    def for_client(self, entry: Rejects | Count) -> Rejects | Count:
        """If rejects are only counted, their origins are enough."""
        if isinstance(entry, Count) or self.keeps_rejects:
            return entry
        return Rejects(entry.reason, only(entry.rows, [ORDER] if ORDER in entry.rows else entry.rows.columns[:1]))


class Held(NamedTuple):
    """Stands in a delivery for rows that wait in the reader which read them."""

    reader: int
    ticket: int
    height: int
    late_before: int = 0


class Mark(NamedTuple):
    """After the round that carries it, each task prepares its outputs, and may store its state."""

    checkpoint: int
    with_state: bool


class Round(NamedTuple):
    """What is the same for all who take part in a round."""

    number: int
    last_time: int
    mark: Mark | None
    question: Question | None = None
    """Each task answers it as it finishes the round."""
    silence: Silence = NO_SILENCE


class Envelope(NamedTuple):
    """Task to task, around some rows or none."""

    round: Round
    port: int
    sender: int
    settled: int
    last: bool
    """The sender has nothing more for this round."""


class Order(NamedTuple):
    """A call of a task's method. It travels as a record, since only a record opens its key's state."""

    stage: int
    key: int
    method: str
    arguments: tuple[Any, ...] = ()


class Progress(NamedTuple):
    """Conductor to client, as a round starts."""

    round: Round
    read: int
    entries: Sequence[tuple[int, Rejects | Count]]
    watermarks: Mapping[int, int]
    share: float | None
    stopped: bool
    splits: Sequence[SplitProgress]
    positions: dict[str, Any]
    """The intake's snapshot, if the round is marked."""


class Report(NamedTuple):
    """Task to client, as it finishes a round: how far each of its steps is."""

    round: Round
    task: int
    entries: Sequence[tuple[int, Rejects | Count]]
    tokens: Sequence[tuple[str, Token]]
    settled: Mapping[int, int]
    rows_in: Mapping[int, int]
    rows_out: Mapping[int, int]
    answers: Mapping[int, Any]


class Relayed(NamedTuple):
    """Task to client: rows for an output that the client writes."""

    round: Round
    step: int
    rows: pl.DataFrame
