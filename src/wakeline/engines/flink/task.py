"""A worker that runs one task of one stage."""

import io
import pickle
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from wakeline.checkpoints.stored import Checkpoint
from wakeline.columns import stack
from wakeline.connectors.memory import MemorySink
from wakeline.contracts.operator import Count, Rejects, Tables
from wakeline.engines.flink.conductor import join
from wakeline.engines.flink.link import Peer, Rendezvous
from wakeline.engines.flink.messages import Blueprint, Envelope, Order, Relayed, Report, Round
from wakeline.engines.flink.post import Letter, Outbox, decoded
from wakeline.errors import WakelineError
from wakeline.runtime.outputs import Write
from wakeline.runtime.stage import Emitted, StageTask
from wakeline.units import BEGINNING, END

_MOST_ROWS_WAITING = 500_000
_STATE_PIECE_BYTES = 16_000_000


@dataclass
class _Arrivals:
    """What has come for one round and is not processed yet, by port and sender."""

    round: Round
    rows: dict[tuple[int, int], list[pl.DataFrame]] = field(default_factory=dict)
    settled: dict[tuple[int, int], int] = field(default_factory=dict)
    height: int = 0
    finished_senders: int = 0


def worker(blueprint: Blueprint, client: Peer, stage: int, state: Any) -> "StateKeeper":
    return (FlinkTask if stage in blueprint.stages else StateKeeper)(blueprint, client, stage, state)


class StateKeeper:
    """Takes orders. For a stage that the job no longer has, handing its state over is all that there is to do."""

    def __init__(self, blueprint: Blueprint, client: Peer, stage: int, state: Any) -> None:
        self._blueprint, self._client, self._state, self._closing = blueprint, client, state, ExitStack()

    def receive(self, heading: bytes, rows: bytes) -> Iterable[Letter]:
        message: Order | Envelope = pickle.loads(heading)
        if isinstance(message, Envelope):
            return self._take(message, rows)
        answer = getattr(self, message.method)(*message.arguments)
        self._client.tell("answer", (message.stage, message.key), answer)
        return ()

    def hand_over(self, number: int) -> Checkpoint:
        """What is stored under this order's key. It is given up, to be shared out among new tasks."""
        stored = self._stored(number)
        self._state.clear()
        return stored

    def close(self) -> None:
        self._closing.close()

    def _take(self, envelope: Envelope, rows: bytes) -> Iterable[Letter]:
        return ()

    def _stored(self, number: int) -> Checkpoint:
        content = b"".join(self._state.get())
        stored = Checkpoint.load(io.BytesIO(content)) if content else None
        if stored is None or stored.number != number:
            raise WakelineError(
                f"{self._blueprint.settings.checkpoints}: Flink's files there do not belong to the job's last "
                "checkpoint. Run it again; if this recurs, remove the checkpoints and its output to start afresh."
            )
        return stored


class FlinkTask(StateKeeper):
    """Takes each round whole and in the senders' order, so that nothing depends on how records race.

    Python gets no word of Flink's checkpoints, so keyed state is written only after a marked round. A checkpoint
    that is taken once all tasks have done so holds the same moment for each, whatever has been processed since.
    """

    def __init__(self, blueprint: Blueprint, client: Peer, stage: int, state: Any) -> None:
        super().__init__(blueprint, client, stage, state)
        self._stage = blueprint.stages[stage]
        self._outbox = Outbox(blueprint, (step.number for step in self._stage.steps))
        self._edges = self._stage.steps[0].edges
        origins = ((edge.port, sender) for edge in self._edges for sender in range(blueprint.senders[edge.sender]))
        self._settled = dict.fromkeys(origins, BEGINNING)
        self._arrivals: dict[int, _Arrivals] = {}
        self._entries: list[tuple[int, Rejects | Count]] = []
        self._next, self._ended = 0, False
        self._most_rows = max(_MOST_ROWS_WAITING, 2 * blueprint.settings.batch_rows)
        for step in self._stage.steps:
            if isinstance(step.operator, Write) and step.operator.sink is None:
                step.operator.sink = MemorySink(take=partial(self._relay, step.number))

    def _take(self, envelope: Envelope, rows: bytes) -> Iterator[Letter]:
        self._file(envelope, decoded(rows))
        while arrivals := self._arrivals.get(self._next):
            if arrivals.finished_senders == len(self._settled):
                yield from self._run(self._arrivals.pop(self._next))
                yield from self._outbox.send(arrivals.round, self._index, self._task.settled, last=True)
                self._finish(arrivals.round)
            elif arrivals.height >= self._most_rows:
                # A large result is taken in pieces.
                yield from self._run(arrivals)
            else:
                return

    def open(self, index: int, conductor: Rendezvous) -> None:
        self._conductor = join(conductor, None)
        self._closing.callback(self._conductor.close)
        scratch = self._closing.enter_context(TemporaryDirectory(prefix="wakeline-", ignore_cleanup_errors=True))
        count, memory = len(self._blueprint.keys[self._stage.steps[0].number]), self._blueprint.settings.memory
        self._index, self._task = index, StageTask(self._stage, index, count, memory, Path(scratch))
        self._closing.callback(self._task.close)

    def restore(self, number: int, tables: Mapping[int, Tables] | None, settled: Mapping[int, int]) -> None:
        """With no `tables`, this task takes up its own."""
        self._task.restore(self._stored(number).tables if tables is None else tables, settled)
        self._settled = {(port, sender): settled[self._edges[port].sender] for port, sender in self._settled}
        self._ended = min(self._settled.values()) == END

    def finish(self) -> None:
        self._state.clear()
        self.close()

    def _store(self, number: int) -> None:
        """Put the tables in Flink's state, in the form of a local checkpoint, which later releases can read."""
        file = io.BytesIO()
        Checkpoint("", number, {}, (), {}, (), {}, (), False, tables=self._task.snapshot()).dump(file)
        file.seek(0)
        self._state.update(list(iter(lambda: file.read(_STATE_PIECE_BYTES), b"")))

    def _file(self, envelope: Envelope, rows: pl.DataFrame | None) -> None:
        arrivals = self._arrivals.setdefault(envelope.round.number, _Arrivals(envelope.round))
        origin = envelope.port, envelope.sender
        if rows is not None:
            arrivals.rows.setdefault(origin, []).append(rows)
            arrivals.height += rows.height
        arrivals.settled[origin] = max(envelope.settled, arrivals.settled.get(origin, BEGINNING))
        arrivals.finished_senders += envelope.last

    def _run(self, arrivals: _Arrivals) -> Iterator[Letter]:
        self._round = arrivals.round
        self._settled |= {origin: max(time, self._settled[origin]) for origin, time in arrivals.settled.items()}
        waiting, arrivals.rows, arrivals.height = arrivals.rows, {}, 0
        for step, output in () if self._ended else self._work(waiting):
            if isinstance(output, pl.DataFrame):
                for edge, _ in self._outbox.edges(step.number):
                    self._outbox.add(edge, output, self._index)
                if self._outbox.rows >= self._most_rows:
                    yield from self._outbox.send(self._round, self._index, self._task.settled, last=False)
            else:
                entry = self._blueprint.for_client(output) if isinstance(output, Rejects) else output
                self._entries.append((step.number, entry))

    def _work(self, waiting: dict[tuple[int, int], list[pl.DataFrame]]) -> Iterator[Emitted]:
        for port in sorted({port for port, _ in waiting}):
            batches = [rows for origin in sorted(waiting) if origin[0] == port for rows in waiting.pop(origin)]
            yield from self._task.process(port, stack(batches).rechunk())
        watermark = min(self._settled.values())
        yield from self._task.advance(watermark, self._round.last_time, self._round.silence)
        self._ended = watermark == END

    def _relay(self, step: int, rows: pl.DataFrame) -> None:
        self._client.tell("note", Relayed(self._round, step, rows))

    def _finish(self, round: Round) -> None:
        task, entries, self._entries = self._task, self._entries, []
        tokens = task.prepare() if round.mark else []
        if round.mark and round.mark.with_state:
            self._store(round.mark.checkpoint)
        answers = {
            step.number: round.question.put_to(step, task.operators[step.number], task.opened[step.number])
            for step in self._stage.steps
            if round.question and step.number in round.question.steps
        }
        self._client.tell(
            "note", Report(round, self._index, entries, tokens, task.settled, task.rows_in, task.rows_out, answers)
        )
        self._conductor.tell("finished", round.number)
        self._next += 1
