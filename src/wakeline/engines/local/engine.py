"""A job's life in this process: resume, run rounds, checkpoint, commit."""

import secrets
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from wakeline import plan
from wakeline.contracts.operator import Count, Rejects, Task
from wakeline.contracts.sink import Sink
from wakeline.engines.checkpoints import Checkpoint, CheckpointFolder
from wakeline.engines.control import Control, close_account, refuse_useless
from wakeline.engines.feed import Delivery
from wakeline.engines.fingerprint import fingerprint, refuse_changes
from wakeline.engines.job import Job, Step
from wakeline.engines.local.intake import Intake
from wakeline.engines.local.rounds import Rounds
from wakeline.engines.origins import describe_rejects
from wakeline.engines.settings import Settings
from wakeline.engines.summary import Status, Summary
from wakeline.errors import WakelineError, first_line

_LONGEST_WAIT = 0.1


def run(
    outputs: Sequence[tuple[Sink, plan.Node]], rejects: Sink | None, settings: Settings, control: Control
) -> Summary:
    with LocalRun(outputs, rejects, settings, control) as job:
        while not job.over and not control.stopping:
            job.round()
        return job.end()


class LocalRun:
    """One run of a job, from entering to `end`. Leaving without `end` is a failure: nothing more is committed."""

    one_writer = True

    def __init__(
        self, outputs: Sequence[tuple[Sink, plan.Node]], rejects: Sink | None, settings: Settings, control: Control
    ) -> None:
        self._outputs, self._rejects, self.settings, self._control = outputs, rejects, settings, control
        self._folder = self._checkpoint_folder(settings.checkpoints) if settings.checkpoints else None
        self._committing: Future[None] | None = None
        self._ended = False

    def __enter__(self) -> Self:
        started = time.monotonic()
        with ExitStack() as stack:
            saved = stack.enter_context(self._folder).load() if self._folder else None
            self._bind(saved)
            stack.callback(self.job.close)
            self.summary = Summary.from_totals(saved.totals) if saved else Summary()
            self._started, self._last_commit = started - self.summary.seconds, time.monotonic()
            self._already_finished = bool(saved and saved.finished)
            if saved:
                self._commit(saved)
            if not self._already_finished:
                self._open(saved, stack)
            self._closing = stack.pop_all()
        return self

    def __exit__(self, *failure: object) -> None:
        self._closing.close()

    @property
    def over(self) -> bool:
        return self._already_finished or self.intake.over

    @property
    def _commits_on_the_way(self) -> bool:
        """A single file from a finite input is best written in one piece, unless it has to survive a crash."""
        return bool(self._folder) or self.job.live or not all(write.sink.ordered for write in self.job.writes.values())

    def round(self) -> None:
        self._deliver(self.intake.take(min(_LONGEST_WAIT, self.settings.checkpoint_every)))
        if self._committing and self._committing.done():
            self._await_commit()
        due = time.monotonic() - self._last_commit >= self.settings.checkpoint_every
        if due and not self._committing and not self.over and self._commits_on_the_way:
            self.checkpoint()

    def checkpoint(self, finished: bool = False) -> None:
        """Take the state now. Saving it, committing the outputs and telling the sources go on beside the job."""
        self._await_commit()
        self._last_commit = time.monotonic()
        self._committing = self._committer.submit(self._save_and_commit, self._snapshot(finished))

    def end(self) -> Summary:
        status: Status = "already finished" if self._already_finished else "finished"
        if not self.over:
            self._deliver(self.intake.stop(end_input=not self._folder))
            status = "stopped" if not self._folder else "finished" if self.over else "suspended"
        if not self._already_finished:
            self.rounds.drain()
        if status == "finished":
            refuse_useless(self.job, self.summary)
        if not self._already_finished:
            self.checkpoint(finished=self.over)
            self._await_commit()
        if status != "suspended":
            self._each_sink(lambda sink, destination: sink.finish(destination))
        self._ended = True
        self.summary.seconds = time.monotonic() - self._started
        return close_account(self.job, self.summary, status)

    def _checkpoint_folder(self, path: Path | str) -> CheckpointFolder:
        return CheckpointFolder(path)

    def _start_rounds(self, scratch: Path) -> Rounds:
        return Rounds(self.job, self.settings, scratch, self._account)

    def _start_intake(self, scratch: Path, saved: Any) -> Intake:
        return Intake(self.job.inputs, self.settings, scratch, saved)

    def _bind(self, saved: Checkpoint | None) -> None:
        self.job = Job(
            self._outputs,
            rejects=self._rejects,
            one_writer=self.one_writer,
            layouts=saved.layouts if saved else None,
            split_names=saved.split_names if saved else (),
            stopped=lambda: self._control.stopping,
        )
        self._fingerprint = fingerprint(self.job) if self._folder else {}
        if saved:
            if (engine := "flink" if saved.engine else "local") != self.settings.engine:
                raise WakelineError(f"{self.settings.checkpoints} is from the {engine} engine. Resume it on that one.")
            refuse_changes(saved.fingerprint, self._fingerprint, self.settings.checkpoints)
        self._name, self._number = (saved.job, saved.number) if saved else (secrets.token_hex(6), 0)
        self.job.address(self._name, self._number, checkpointed=bool(self._folder), resumed=bool(saved))

    def _open(self, saved: Checkpoint | None, stack: ExitStack) -> None:
        scratch = Path(stack.enter_context(TemporaryDirectory(prefix="wakeline-", ignore_cleanup_errors=True)))
        stack.callback(self._abandon_if_failed)
        self._each_sink(lambda sink, destination: sink.start(destination))
        if self.job.rejects:
            self.job.rejects.open(Task(0, 1, self.settings.memory, scratch))
            stack.callback(self.job.rejects.close)
        self.rounds = self._start_rounds(scratch)
        stack.callback(self.rounds.close)
        if saved:
            self.rounds.restore(saved.tables, dict(enumerate(saved.settled)))
        self.intake = self._start_intake(scratch, saved.intake if saved else None)
        stack.callback(self.intake.close)
        self._committer = stack.enter_context(ThreadPoolExecutor(1, "wakeline commit"))
        self.intake.open_new_feeds()
        if self._folder and not saved:
            # Outputs carry the job's name, so it has to be safe before any is written.
            self.checkpoint()
            self._await_commit()

    def _abandon_if_failed(self) -> None:
        if not self._ended and not self._folder:
            for write in self.job.writes.values():
                with suppress(Exception):
                    write.sink.abandon(write.destination)

    def _deliver(self, deliveries: Sequence[tuple[int, Delivery]]) -> None:
        before = dict(self.rounds.settled)
        for number, delivery in deliveries:
            self.summary.read += delivery.read
            for rejects in delivery.rejects:
                self._account(self.job.steps[number], rejects)
        batches = [(number, delivery.rows) for number, delivery in deliveries if delivery.rows is not None]
        if batches or any(before[number] != mark for number, mark in self.intake.watermarks.items()):
            self.rounds.run(batches, self.intake.watermarks, self.intake.last_time)
        self.summary.seconds, self.summary.progress = time.monotonic() - self._started, self.intake.progress
        self._control.on_progress(self.summary)

    def _account(self, step: Step, entry: Rejects | Count) -> None:
        if isinstance(entry, Rejects) and not entry.rows.height:
            return
        self.summary.add(step.name, entry)
        if isinstance(entry, Rejects) and self.job.rejects:
            rows = describe_rejects(entry, step.name, [name for _, _, name in self.job.split_names])
            for count in self.job.rejects.process(0, rows):
                self.summary.add("rejects", count)

    def _snapshot(self, finished: bool) -> Checkpoint:
        tokens = self.rounds.prepare()
        if self.job.rejects and (token := self.job.rejects.prepare()) is not None:
            tokens.append(("rejects", token))
        self._number += 1
        return Checkpoint(
            job=self._name,
            number=self._number,
            fingerprint=self._fingerprint,
            split_names=list(self.job.split_names),
            intake=self.intake.snapshot(),
            settled=list(self.rounds.settled.values()),
            totals=self.summary.totals(),
            tokens=tokens,
            finished=finished,
            layouts={n: list(zip(each.whole, each.layouts, strict=True)) for n, each in self.job.inputs.items()},
            tables=self.rounds.snapshot() if self._folder and not finished else {},
        )

    def _save_and_commit(self, checkpoint: Checkpoint) -> None:
        if self._folder:
            self._folder.save(checkpoint)
        self._commit(checkpoint)
        self.intake.ack(checkpoint.intake)

    def _commit(self, checkpoint: Checkpoint) -> None:
        writes = self.job.writes
        for name, token in checkpoint.tokens:
            _naming(writes[name].sink, writes[name].sink.commit, writes[name].destination, token)

    def _await_commit(self) -> None:
        committing, self._committing = self._committing, None
        if committing:
            committing.result()

    def _each_sink(self, action: Callable[..., None]) -> None:
        for write in self.job.writes.values():
            _naming(write.sink, action, write.sink, write.destination)


def _naming(sink: Sink, action: Callable[..., None], *arguments: object) -> None:
    try:
        action(*arguments)
    except OSError as error:
        raise WakelineError(f"{sink}: cannot write: {error.strerror or first_line(error)}.") from error
