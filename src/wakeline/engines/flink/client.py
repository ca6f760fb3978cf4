"""The user's process while its job is on Flink: it follows the rounds, writes what is relayed, and commits."""

import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any

from wakeline.checkpoints.rescaling import merge_snapshots, share_snapshot
from wakeline.checkpoints.stored import Checkpoint
from wakeline.contracts.operator import Task
from wakeline.contracts.sink import Sink, Token
from wakeline.engines.flink import lowering
from wakeline.engines.flink.crew import Crew
from wakeline.engines.flink.deployment import Deployment
from wakeline.engines.flink.feeds import FeedHost, FeedKey, OfferedInput
from wakeline.engines.flink.folder import FlinkFolder, folder_at
from wakeline.engines.flink.messages import Blueprint, Mark, Order, Progress, Relayed, Report
from wakeline.engines.flink.rest import ClusterError
from wakeline.engines.flink.shipping import pack
from wakeline.planning import plan
from wakeline.planning.steps import Stage, Step, blaming
from wakeline.runtime.control import Control
from wakeline.runtime.observer import Answers, Question, SplitProgress, StepProgress
from wakeline.runtime.outputs import Write
from wakeline.runtime.run import Cut, Run
from wakeline.runtime.settings import Settings
from wakeline.runtime.upgrades.changes import Change
from wakeline.runtime.upgrades.resuming import resumable
from wakeline.units import BEGINNING, END

_LOOK_FOR_SPLITS_EVERY = 5.0
_GLANCE = 0.1


class FlinkRun(Run):
    """News is applied a round at a time and in order, so that the summary is always of one moment.

    An output that needs one writer, or this process, is written here: the cluster may not share this disk.
    """

    one_writer = False
    asking_share = 0.25  # a question spends most of its time waiting behind other rounds
    _folder: FlinkFolder | None

    def __init__(
        self,
        outputs: Sequence[tuple[Sink, plan.Node]],
        rejects: Sink | None,
        settings: Settings,
        control: Control,
        deployment: Deployment,
    ) -> None:
        super().__init__(outputs, rejects, settings, control)
        self.has_saved = False
        self.progress: Progress | None = None
        """Of the last round that every task has finished."""
        self.reports: dict[int, dict[int, Report]] = defaultdict(dict)
        """For each step, the latest from each of its tasks."""
        self._deployment = deployment
        self._early: dict[int, list[Progress | Report | Relayed]] = defaultdict(list)
        self._round, self._heard = 0, 0
        self._tokens: list[tuple[str, Token]] = []
        self._offered: set[FeedKey] = set()
        self._looked: float | None = None
        self._kept: set[str] = set()
        self._suspending = False
        self._replies: deque[Callable[[Answers], None]] = deque()

    def splits(self) -> Sequence[SplitProgress]:
        return self.progress.splits if self.progress else ()

    def progress_of(self, step: int) -> StepProgress:
        tasks = self.reports.get(step, {}).values()
        rows_in, rows_out = sum(task.rows_in[step] for task in tasks), sum(task.rows_out[step] for task in tasks)
        return StepProgress(rows_in, rows_out, min((task.settled[step] for task in tasks), default=BEGINNING))

    def ask(self, question: Question, reply: Callable[[Answers], None]) -> None:
        self._replies.append(reply)
        self._crew.conductor.tell("ask", question)

    def _checkpoint_folder(self, path: Path | str) -> FlinkFolder:
        return folder_at(path)

    def _start(self, saved: Checkpoint | None, change: Change | None, scratch: Path, stack: ExitStack) -> None:
        self._relayed = {step.number: write for step in self.job.steps if (write := _relayed(step))}
        for write in self._relayed.values():
            write.open(Task(0, 1, self.settings.memory, scratch))
            stack.callback(write.close)
        self._feeds = FeedHost(self.settings, scratch)
        stack.callback(self._feeds.close)
        if not self._deployment.job:
            self._submit(saved)
        self._blueprint = self._drawn_up()
        for bound in self.job.inputs.values():
            bound.feeds()  # It numbers the splits, which the first checkpoint has to list.
        self._crew = Crew(self._deployment, pack(self._blueprint), self._feeds)
        stack.push(self._dismiss)
        self._crew.gather()
        inputs = {n: OfferedInput(str(bound), bound.live, bound.schema) for n, bound in self.job.inputs.items()}
        self._crew.conductor.call("begin", inputs, saved and change and self._resume(saved, change))

    @property
    def _input_over(self) -> bool:
        return bool(self.progress and min(self.progress.watermarks.values()) == END)

    def _advance(self, patience: float) -> None:
        self._look_for_splits()
        round = self._round
        while self._round == round and self._follow(patience):
            pass
        self._show_progress(self.progress and self.progress.share)

    def _stop(self, end_input: bool) -> None:
        self._look_for_splits()
        self._crew.conductor.tell("stop", end_input)
        self._follow_until(lambda progress: progress.stopped)
        self._suspending = True

    def _cut(self, finished: bool) -> Cut:
        mark = Mark(self._number, with_state=bool(self._folder) and not finished)
        self._crew.conductor.tell("mark", mark)
        progress = self._follow_until(lambda progress: progress.round.mark == mark)
        settled = dict(progress.watermarks)
        settled |= {n: min(each.settled[n] for each in tasks.values()) for n, tasks in self.reports.items()}
        tokens, self._tokens = self._tokens, []
        for number, write in self._relayed.items():
            with blaming(self.job.steps[number]):
                if (token := write.prepare()) is not None:
                    tokens.append((self.job.steps[number].name, token))
        return Cut(tokens, [settled[step.number] for step in self.job.steps], progress.positions, tables={})

    def _save_and_commit(self, checkpoint: Checkpoint) -> None:
        """The tasks have stored the cut in their state, so Flink is asked to save that first."""
        if not self._folder:
            super()._save_and_commit(checkpoint)
            return
        rest, job, folder, place = self._deployment.rest, str(self._deployment.job), self._folder.flink_folder, ""
        if not checkpoint.finished:
            place = (rest.savepoint if self._suspending else rest.checkpoint)(job, folder)
        # Relative, so that the folder can be moved.
        name = place.rpartition("/flink/")[2]
        super()._save_and_commit(replace(checkpoint, engine={"job": job, "state": name, "keys": self._deployment.keys}))
        self._kept = {name.partition("/")[0]}
        if not self.has_saved:
            self._folder.keep_only({job, *self._kept})
        self.has_saved = True

    def _ack(self, checkpoint: Checkpoint) -> None:
        self._crew.conductor.call("ack_mark")

    def _submit(self, saved: Checkpoint | None) -> None:
        options = {}
        if self._folder:
            folder = self._folder.flink_folder
            state = saved and saved.engine["state"]
            options = lowering.keeping_state(folder, f"{folder}/{state}/_metadata" if state else None)
            if saved:
                self._deployment.displace(saved.engine["job"], abandoned=self._folder.locked)
        self._deployment.submit(self.job, options, map(int, saved.engine["keys"]) if saved else ())

    def _drawn_up(self) -> Blueprint:
        def travelling(step: Step) -> Step:
            if step.number not in self._relayed:
                return step
            write: Any = copy(step.operator)
            write.sink = None
            return replace(step, operator=write)

        keys = self._deployment.keys
        stages = {stage.steps[0].number: Stage(list(map(travelling, stage.steps))) for stage in self.job.stages}
        senders = {step.number: len(keys[head]) for head, stage in stages.items() for step in stage.steps}
        senders |= dict.fromkeys(self.job.inputs, self._deployment.readers)
        settings = self.settings.model_copy(update={"rejects": None, "serve_token": None})
        return Blueprint(stages, keys, senders, settings, keeps_rejects=bool(self.job.rejects))

    def _resume(self, saved: Checkpoint, change: Change) -> dict[str, Any]:
        """Have the tasks take up the state that Flink has restored, and give the sources' positions.

        Tasks read their own. It passes through this process only if the job, its tasks or the format have changed.
        """
        earlier = {int(head): keys for head, keys in sorted(saved.engine["keys"].items()) if saved.engine["state"]}
        if moves := change.moves_state or earlier != self._blueprint.keys:
            orders = [Order(head, key, "hand_over", (saved.number,)) for head in earlier for key in earlier[head]]
            stored = self._crew.order(orders)
            tables = {
                was: merge_snapshots(self.job.steps[now], [each.tables[was] for each in stored if was in each.tables])
                for was, now in change.pairs.items()
            }
            # In format 1, one of the tasks had the positions.
            intake = next((each.intake for each in stored if each.intake), change.saved.intake)
            saved = resumable(change, replace(change.saved, intake=intake, tables=tables))
        settled = dict(enumerate(saved.settled))
        for head, keys in self._blueprint.keys.items():
            steps = [step.number for step in self._blueprint.stages[head].steps]
            shares = {n: share_snapshot(self.job.steps[n], saved.tables.get(n, {}), len(keys)) for n in steps}
            own = [{n: shares[n][task] for n in steps} if moves else None for task in range(len(keys))]
            orders = [Order(head, key, "restore", (saved.number, own[task], settled)) for task, key in enumerate(keys)]
            self._crew.order(orders)
        return saved.intake

    def _dismiss(self, kind: object, failure: BaseException | None, traceback: object) -> None:
        """Only if the cluster has failed is the job left to Flink, to be started again."""
        try:
            if self._ended:
                with suppress(ClusterError):  # everything is committed, and the job is cancelled instead
                    self._crew.conductor.call("close_feeds")
                    tasks = self._blueprint.keys.items()
                    self._crew.order([Order(stage, key, "finish") for stage, keys in tasks for key in keys])
                    self._deployment.finish()
            elif isinstance(failure, ClusterError) and (verdict := self._crew.verdict(failure)) is not failure:
                failure = verdict
                raise verdict from None
        finally:
            if not isinstance(failure, ClusterError):
                self._deployment.cancel()
            self._crew.hang_up()
        if self._ended and self._folder:
            self._folder.keep_only(self._kept)

    def _look_for_splits(self) -> None:
        first = self._looked is None
        if self._looked is None or time.monotonic() - self._looked > _LOOK_FOR_SPLITS_EVERY:
            inputs = ((number, bound) for number, bound in self.job.inputs.items() if first or bound.live)
            found = {(n, name): (bound, splits) for n, bound in inputs for name, splits in bound.feeds().items()}
            offers = [self._feeds.offer(key, *feed) for key, feed in found.items() if key not in self._offered]
            if offers or first:
                self._crew.conductor.tell("read", offers)
            self._offered, self._looked = self._offered | set(found), time.monotonic()

    def _follow_until(self, reached: Callable[[Progress], bool]) -> Progress:
        while not (self.progress and reached(self.progress)):
            self._follow(_GLANCE)
        return self.progress

    def _follow(self, patience: float) -> bool:
        """Take one piece of news, and give whether there was any."""
        waiting = self._early.get(self._round)
        if (news := waiting.pop(0) if waiting else self._crew.news(patience)) is None:
            return False
        if news.round.number == self._round:
            self._apply(news)
        else:
            self._early[news.round.number].append(news)
        return True

    def _apply(self, news: Progress | Report | Relayed) -> None:
        steps = self.job.steps
        if isinstance(news, Relayed):
            with blaming(steps[news.step]):
                _, *refused = self._relayed[news.step].process(0, news.rows)  # the task has counted them
            for entry in refused:
                self._account(steps[news.step], entry)
            return
        if isinstance(news, Progress):
            self._under_way = news
            self.summary.read += news.read
        else:
            self._tokens += news.tokens
            for number in news.settled:
                self.reports[number][news.task] = news
        for number, entry in news.entries:
            self._account(steps[number], entry)
        self._heard += 1
        if self._heard > self._blueprint.tasks:
            self._early.pop(self._round, None)
            self.progress, self._round, self._heard = self._under_way, self._round + 1, 0
            if question := news.round.question:
                answers = {n: [task.answers[n] for task in self.reports[n].values()] for n in question.steps}
                self._replies.popleft()(answers)


def _relayed(step: Step) -> Write | None:
    write = step.operator
    return write if isinstance(write, Write) and (write.sink.in_process or write.sink.ordered) else None
