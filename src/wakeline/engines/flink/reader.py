"""The start of a job: reading its inputs a round at a time, and choosing the rounds after which it is saved."""

import logging
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from wakeline.checkpoints.rescaling import share_snapshot
from wakeline.columns import stack
from wakeline.contracts.operator import Anywhere
from wakeline.engines.flink.job_folder import JobFolder, Queue
from wakeline.engines.flink.messages import Opening, Reading, Requests, Round, Status, Submission
from wakeline.engines.flink.records import Outbox, Record, slimmed, to_committer
from wakeline.engines.flink.rest import ClusterError, Rest
from wakeline.engines.flink.shipping import pack
from wakeline.engines.local.intake import Intake
from wakeline.errors import WakelineError
from wakeline.runtime.intake.feed import Delivery

_ROUNDS_IN_FLIGHT = 4
"""Flink's own back-pressure counts bytes, and would let a thousand small rounds queue up."""
_LONGEST_WAIT = 0.05
_REPORT_EVERY = 2.0
_SLICE_FROM = 32_768
_ASK_TO_FINISH_EVERY = 5.0
_CLIENT_GONE_AFTER = 60.0
_log = logging.getLogger("wakeline")


class Reader:
    """Gives the records of each round. It runs in the job, or in the client if a source exists only there."""

    def __init__(self, start: Submission, scratch: Path) -> None:
        self._job, self._settings, self._keys, saved = start.job, start.settings, start.keys, start.saved
        self._intake = Intake(self._job.inputs, self._settings, scratch, saved.intake if saved else None)
        self._outbox = Outbox((self._job.steps[number] for number in self._job.inputs), start.keys)
        self._rounds = self._asked = self._named = 0
        self._cuts = self._acked = saved.number if saved else 0
        self._first_cut = self._cuts + bool(self._settings.checkpoints)
        self._last_cut, self._over = time.monotonic(), False
        try:
            self._intake.open_new_feeds()
        except BaseException:
            self.close()
            raise

    def step(self, status: Status, requests: Requests, pause: float) -> Iterator[Record]:
        """At most one round. It soon returns, since Flink can take a checkpoint only between two calls."""
        intake, checkpointed = self._intake, bool(self._settings.checkpoints)
        if status.committed and status.committed[0] > self._acked:
            self._acked, positions = status.committed
            intake.ack(positions)
        if not self._rounds and checkpointed and not intake.over:
            # Outputs carry the job's name, so it has to be safe before any is written. An upgrade is made only once.
            yield from self._round((), requests, cut=True)
        elif not self._over and intake.over:
            yield from self._round((), requests, cut=True)
        elif self._over or self._acked < self._first_cut or self._rounds - status.rounds >= _ROUNDS_IN_FLIGHT:
            time.sleep(pause)
        elif requests.stop:
            yield from self._round(intake.stop(end_input=not checkpointed), requests, cut=True, stopped=True)
        else:
            deliveries = intake.take(_LONGEST_WAIT)
            cut = intake.over or self._cut_is_due()
            moved = not self._rounds or self._sent != (intake.watermarks, intake.silence)
            overdue = moved or time.monotonic() - self._started > _REPORT_EVERY
            asked = requests.question and requests.question[0] > self._asked
            if cut or overdue or asked or any(each.read for _, each in deliveries):
                yield from self._round(deliveries, requests, cut)

    def close(self) -> None:
        self._intake.close()

    def _cut_is_due(self) -> bool:
        due = time.monotonic() - self._last_cut >= self._settings.checkpoint_every and self._acked == self._cuts
        return due and (bool(self._settings.checkpoints) or self._job.commits_on_the_way)

    def _round(
        self, deliveries: Sequence[tuple[int, Delivery]], requests: Requests, cut: bool, stopped: bool = False
    ) -> Iterator[Record]:
        intake, job = self._intake, self._job
        question = requests.question if requests.question and requests.question[0] > self._asked else None
        round = Round(self._rounds, intake.last_time, intake.silence, cut, question)
        self._rounds, self._asked = self._rounds + 1, question[0] if question else self._asked
        self._sent, self._started = (dict(intake.watermarks), intake.silence), time.monotonic()
        self._over = stopped or intake.over
        if cut:
            self._cuts, self._last_cut = self._cuts + 1, self._started
        for number in job.inputs:
            if batches := [each.rows for sender, each in deliveries if sender == number and each.rows is not None]:
                self._share_out(number, stack(batches))
        yield from self._outbox.send(round, 0, intake.watermarks, last=True)
        names, self._named = job.split_names if len(job.split_names) > self._named else None, len(job.split_names)
        yield to_committer(
            Reading(
                round,
                read=sum(each.read for _, each in deliveries),
                entries=[(n, slimmed(entry, bool(job.rejects))) for n, each in deliveries for entry in each.entries],
                watermarks=intake.watermarks,
                share=intake.progress if intake.feeds else None,
                splits=intake.splits(),
                split_names=names,
                positions=intake.snapshot() if cut else {},
                stopped=stopped,
            )
        )

    def _share_out(self, number: int, batch: pl.DataFrame) -> None:
        large = batch.height >= min(_SLICE_FROM, self._settings.batch_rows)
        for edge in self._job.steps[number].consumers:
            tasks = len(self._keys[edge.receiver]) if large and edge.routing == Anywhere() else 1
            for task, part in enumerate(batch.iter_slices(-(-batch.height // tasks))):
                self._outbox.add(edge, part, task)


class ReadTask:
    """The `read` operator. On each tick it also calls on the committer, which can act only when it gets a record."""

    def __init__(self, folder: str, cluster: str, savepoints: str) -> None:
        self._folder, self._cluster, self._savepoints = JobFolder(folder), cluster, savepoints
        self._attempt, self._closing = secrets.token_hex(6), ExitStack()
        self._started, self._called, self._asked_to_finish = False, 0.0, 0.0
        self._reader: Reader | None = None
        self._sign, self._signed = None, 0.0
        self._from_client = Queue(self._folder, f"input/{self._attempt}")

    def receive(self, tick: int, context: Any) -> Iterator[Record]:
        if time.monotonic() - self._called > _LONGEST_WAIT:
            self._called = time.monotonic()
            self._check_client()
            yield to_committer(self._attempt)
        status: Status | None = self._folder.read("status")
        requests: Requests = self._folder.read("requests") or Requests()
        if status is None or status.attempt != self._attempt:
            time.sleep(self._folder.pause)
            return
        ended = status.summary.status != "running"
        if not self._started and not ended:
            yield from self._start(self._folder.read("start"))
        if self._reader:
            yield from self._reader.step(status, requests, self._folder.pause)
        elif records := self._from_client.first():
            self._from_client.done_with_first()
            yield from records
        else:
            time.sleep(self._folder.pause)
        if ended and requests.flink_job and time.monotonic() - self._asked_to_finish > _ASK_TO_FINISH_EVERY:
            self.close()
            self._asked_to_finish = time.monotonic()
            try:
                Rest(self._cluster).stop(requests.flink_job, self._savepoints)
            except ClusterError as error:
                _log.warning("Everything is committed, but the job cannot end itself. %s", error)

    def close(self) -> None:
        self._reader = None
        self._closing.close()

    def _check_client(self) -> None:
        if (sign := self._folder.read("alive")) != self._sign:
            self._sign, self._signed = sign, time.monotonic()
        elif sign is not None and time.monotonic() - self._signed > _CLIENT_GONE_AFTER:
            raise WakelineError("The process that gives this job its input, or takes its output, has gone.")

    def _start(self, start: Submission) -> Iterator[Record]:
        self._started, job, saved = True, start.job, start.saved
        heads = {step.number: stage.steps[0].number for stage in job.stages for step in stage.steps}
        senders = {number: len(start.keys[head]) for number, head in heads.items()} | dict.fromkeys(job.inputs, 1)
        settled, tables = (dict(enumerate(saved.settled)), saved.tables) if saved else ({}, {})
        for stage in job.stages:
            keys = start.keys[head := stage.steps[0].number]
            shares = {s.number: share_snapshot(s, tables.get(s.number, {}), len(keys)) for s in stage.steps}
            for task, key in enumerate(keys):
                own = {number: parts[task] for number, parts in shares.items()}
                opening = Opening(stage, start.keys, senders, start.settings, bool(job.rejects), own, settled)
                yield Record(head, key, pack(opening))
        if not start.read_by_client:
            scratch = self._closing.enter_context(TemporaryDirectory(prefix="wakeline-", ignore_cleanup_errors=True))
            self._reader = self._closing.enter_context(closing(Reader(start, Path(scratch))))
