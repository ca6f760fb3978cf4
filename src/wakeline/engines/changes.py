"""How a job differs from the one that wrote its checkpoint, and the checkpoint carried over to it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from wakeline.checkpoints import format_1
from wakeline.checkpoints.stored import FORMAT, Checkpoint
from wakeline.columns import KEY
from wakeline.engines.job import Job, Step
from wakeline.engines.pairing import pair_steps
from wakeline.errors import WakelineError
from wakeline.units import BEGINNING, END


def described(saved: Checkpoint) -> Checkpoint:
    """A checkpoint as it was loaded, with its job described in today's terms."""
    return saved if saved.format == FORMAT else format_1.describe(saved)


class Change:
    """From a `described` checkpoint to the job whose fingerprint is `now`. Often there is none."""

    def __init__(self, saved: Checkpoint, job: Job, now: Mapping[str, Any]) -> None:
        self._job, self._was, self._now = job, saved.fingerprint, now
        self._old_format = saved.format < FORMAT
        self._implied = format_1.IMPLIED_KINDS if self._old_format else {"latest"}
        self.pairs = pair_steps(self._was["steps"], now["steps"])
        self.differences = list(self._differences())

    @property
    def moves_state(self) -> bool:
        """Whether the tables have to go through `carry`."""
        return self._old_format or any(was != now for was, now in self.pairs.items())

    def refuse(self, place: object) -> None:
        if self.differences:
            raise WakelineError(
                f"{place} holds the checkpoints of a different job: {self.differences[0]}. "
                "Run that job again, or give this one its own checkpoints and output."
            )

    def carry(self, saved: Checkpoint) -> Checkpoint:
        """The checkpoint in today's format, with its steps numbered as in the job."""
        pairs, job = self.pairs, self._job
        names = {f"{self._was['steps'][was]['kind']}-{was}": job.steps[now].name for was, now in pairs.items()}
        names["rejects"] = "rejects"
        if self._old_format:
            steps = {was: _taker(job.steps[now], job) for was, now in pairs.items() if job.steps[now].operator}
            sources = {n: job.inputs[at].sources[index] for n, (at, index, _) in enumerate(job.split_names)}
            sinks = {was: job.writes[now].sink for was, now in names.items() if now in job.writes}
            saved = format_1.translate(saved, steps, sources, sinks)
        counts = {names[name]: counters for name, counters in saved.totals.get("counts", {}).items() if name in names}
        return replace(
            saved,
            intake=_renumbered(saved.intake, pairs),
            settled=self._settled(saved),
            totals=saved.totals | {"counts": counts},
            tokens=[(names[name], token) for name, token in saved.tokens],
            tables={pairs[was]: tables for was, tables in saved.tables.items() if was in pairs},
        )

    def _settled(self, saved: Checkpoint) -> list[int]:
        """A new step starts where the steps that it feeds were told that their input was: time never goes back."""
        settled = [BEGINNING] * len(self._job.steps)
        olds = {now: was for was, now in self.pairs.items()}
        for step in reversed(self._job.steps):
            if step.number in olds:
                settled[step.number] = saved.settled[olds[step.number]]
                told = min((saved.settled[n] for n in self._was["steps"][olds[step.number]]["inputs"]), default=END)
            else:
                told = settled[step.number]
            for edge in step.edges:
                if edge.sender not in olds and told < END:
                    settled[edge.sender] = max(settled[edge.sender], told)
        for step in self._job.steps:
            if step.number not in olds and step.edges and all(settled[edge.sender] == END for edge in step.edges):
                settled[step.number] = END
        return settled

    def _differences(self) -> Iterator[str]:
        old_steps, new_steps = self._was["steps"], self._now["steps"]
        gone = [step for number, step in enumerate(old_steps) if number not in self.pairs]
        added = [step for number, step in enumerate(new_steps) if number not in self.pairs.values()]
        if any(step["kind"] not in self._implied for step in (*gone, *added)):
            yield f"its steps were {', '.join(step['kind'] for step in old_steps)}"
        for was, now in sorted(self.pairs.items()):
            if old_steps[was]["kind"] != "latest":
                yield from self._step_differences(f"{old_steps[was]['kind']}-{was}", old_steps[was], new_steps[now])
        for name in self._was["splits"] | self._now["splits"]:
            if name not in self._now["splits"] or name not in self._was["splits"]:
                yield f"the input {name} is {'new' if name in self._now['splits'] else 'gone'}"
            elif self._was["splits"][name] != self._now["splits"][name]:
                yield f"the input {name} has changed"
        if self._was["rejects"] != self._now["rejects"]:
            yield f"`rejects` was {self._was['rejects']}"

    def _step_differences(self, step: str, old: Mapping[str, Any], new: Mapping[str, Any]) -> Iterator[str]:
        # An option that a later release adds is absent from older checkpoints, and is no change.
        for name, was in old["options"].items():
            now = new["options"].get(name, was if self._old_format else None)
            if not (_agree(was, now) if self._old_format and name != "options" else was == now):
                yield f"in {step}, {name} was {was!s:.200} and is now {now!s:.200}"
        for name, was in old["columns"].items():
            if was != new["columns"].get(name, was):
                yield f"in {step}, column '{name}' was {was} and is now {new['columns'][name]}"
        # How Polars prints an expression differs between its releases, so only the same one's texts compare.
        if self._was["polars"] == self._now["polars"]:
            everywhere = [text for each in self._now["steps"] for text in each["expressions"]]
            lost = [t for t in old["expressions"] if t not in (everywhere if self._old_format else new["expressions"])]
            gained = [text for text in new["expressions"] if text not in old["expressions"]]
            for was, now in zip(lost, gained, strict=False):
                yield f"the expression {was:.200} is now {now:.200}"


def _agree(old: Any, new: Any) -> bool:
    """Equal, but for the parts that only one of them has."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(_agree(old[name], new[name]) for name in old.keys() & new.keys())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_agree, old, new))
    return bool(old == new)


def _taker(step: Step, job: Job) -> format_1.NewStep:
    assert step.operator
    offered = [{**job.steps[edge.sender].schema, KEY: pl.Int64()} for edge in step.edges]
    schemas = [
        pl.Schema({name: offer[name] for name in e.columns}) for e, offer in zip(step.edges, offered, strict=True)
    ]
    return format_1.NewStep(step.operator, schemas)


def _renumbered(intake: Mapping[str, Any], pairs: Mapping[int, int]) -> dict[str, Any]:
    """Each dictionary in an intake's snapshot has keys that are an input's number, or that and a slash and more."""

    def moved(entries: Mapping[str, Any]) -> dict[str, Any]:
        parts = ((*key.partition("/"), value) for key, value in entries.items())
        return {f"{pairs[int(n)]}{slash}{rest}": value for n, slash, rest, value in parts if int(n) in pairs}

    return {name: moved(part) if isinstance(part, dict) else part for name, part in intake.items()}
