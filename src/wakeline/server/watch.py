"""The observer: it takes what the server needs from a running job, and the server's thread reads it here."""

import time
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

import polars as pl

from wakeline.contracts.operator import Operator
from wakeline.pages.shapes import drawn_zones
from wakeline.planning.steps import Step
from wakeline.runtime.job import Job
from wakeline.runtime.latest import Latest
from wakeline.runtime.observer import Answers, Observed, Question
from wakeline.server.copies import NotReadyError, Subject
from wakeline.server.health import Health, examine
from wakeline.server.objects import Objects
from wakeline.server.results import Results
from wakeline.server.state import StepState, keyed_tables, size_in_bytes
from wakeline.server.trails import Trails

_LOOK_EVERY, _MEASURE_EVERY = 0.05, 2.0
_SMALL_FLEET = 5000


class Subjects:
    """All that can be asked of one job."""

    def __init__(self, job: Job) -> None:
        self.job = job
        steps = [step for step in job.steps if step.operator]
        latest = Question(tuple(step.number for step in job.latest), Latest.rows)
        self.objects: Subject[Objects] = Subject(latest, partial(Objects, job), always=bool(job.latest))
        trails = Trails()
        self.map = Subject(latest, lambda answers: trails.extend(Objects(job, answers)))
        self.states = {step.name: Subject(Question((step.number,), keyed_tables), StepState.digest) for step in steps}
        sizes = Question(tuple(step.number for step in steps), size_in_bytes)
        self.sizes = Subject(sizes, self._add_up, _MEASURE_EVERY)
        self.all: list[Subject[Any]] = [self.objects, self.map, self.sizes, *self.states.values()]

    def refresh(self, run: Observed) -> None:
        # A small fleet has its trails ready for whoever opens the map.
        self.map.always = bool(self.objects.copy and self.objects.copy.value.most <= _SMALL_FLEET)
        share = run.asking_share / max(1, sum(each.wanted for each in self.all))
        for each in self.all:
            each.refresh(run, share)

    @cached_property
    def outlines(self) -> dict[str, pl.DataFrame]:
        """By step, for those that have zones."""
        operators: dict[str, Operator] = {step.name: step.operator for step in self.job.steps if step.operator}
        return {name: zones for name, each in operators.items() if (zones := each.outlines()) is not None}

    @cached_property
    def zone_names(self) -> dict[str, dict[str, None]]:
        return {step: dict.fromkeys(zones["zone"]) for step, zones in self.outlines.items()}

    @cached_property
    def zone_shapes(self) -> list[dict[str, Any]]:
        return drawn_zones(self.outlines.values())

    def _add_up(self, answers: Answers) -> dict[str, int | None]:
        return {self.job.steps[number].name: None if None in sizes else sum(sizes) for number, sizes in answers.items()}


class Watch:
    def __init__(self) -> None:
        self.results = Results()
        self._subjects: Subjects | None = None
        self._health, self._looked = Health(), time.monotonic()

    def between_rounds(self, run: Observed) -> None:
        subjects = self._subjects if self._subjects and self._subjects.job is run.job else Subjects(run.job)
        if subjects is not self._subjects or time.monotonic() - self._looked >= _LOOK_EVERY:
            subjects.refresh(run)
            self._health, self._looked, self._subjects = examine(run), time.monotonic(), subjects

    def wrote(self, step: Step, count: int, last_rows: pl.DataFrame) -> None:
        self.results.add(step.name, count, last_rows)

    def close(self) -> None:
        """The job has ended, so nobody should wait for it."""
        self.results.over = True
        for subject in self._subjects.all if self._subjects else ():
            subject.over = True

    @property
    def subjects(self) -> Subjects:
        if self._subjects is None:
            raise NotReadyError
        return self._subjects

    @property
    def status(self) -> str:
        return self._health.status

    async def health(self) -> Health:
        sizes = {}
        with suppress(NotReadyError):
            sizes = (await self.subjects.sizes.latest(patience=1)).value
        return self._health.with_sizes(sizes, round(time.monotonic() - self._looked, 3))
