"""How a job differs from the one that wrote its checkpoint, and what an upgrade would do with each step's state."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from wakeline.checkpoints import format_1
from wakeline.checkpoints.stored import FORMAT, Checkpoint
from wakeline.engines.explain import shown
from wakeline.engines.fingerprint import described_source
from wakeline.engines.inputs import FINITE, StoredSource
from wakeline.engines.job import Job, Step
from wakeline.engines.outputs import Write
from wakeline.engines.pairing import Described, pair_inputs, pair_steps, without_server
from wakeline.errors import WakelineError
from wakeline.plan import Input
from wakeline.units import END


def described(saved: Checkpoint) -> Checkpoint:
    """A checkpoint as it was loaded, with its job described in today's terms."""
    return saved if saved.format == FORMAT else format_1.describe(saved)


def stored_sources(saved: Checkpoint, inputs: Sequence[Input]) -> dict[Input, dict[int, StoredSource]]:
    """What the checkpoint knows of each input's sources. One whose options have changed is recognised again."""
    steps, sources = saved.fingerprint["steps"], [list(map(described_source, each.sources)) for each in inputs]
    found: dict[Input, dict[int, StoredSource]] = {}
    for place, (number, earlier) in pair_inputs(steps, sources).items():
        found[inputs[place]], unread = {}, _splits(saved, number).keys() - splits_read(saved, number)
        for index, was in earlier.items():
            if steps[number]["sources"][was]["options"] == sources[place][index]["options"]:
                spent = sources[place][index]["finite"] and all(saved.split_names[n][1] != was for n in unread)
                found[inputs[place]][index] = StoredSource(*saved.layouts[number][was], spent)
    return found


def splits_read(saved: Checkpoint, number: int) -> set[int]:
    """The finite splits of an input whose every row has been delivered."""
    position = saved.intake.get("feeds", {}).get(f"{number}/{FINITE}", {}).get("position") or {}
    everything = saved.settled[number] == END or position.get("before") == END
    return set(_splits(saved, number) if everything else position.get("read", ()))


def _splits(saved: Checkpoint, number: int) -> dict[int, tuple[int, str]]:
    sources = saved.fingerprint["steps"][number]["sources"]
    return {n: (i, name) for n, (at, i, name) in enumerate(saved.split_names) if at == number and sources[i]["finite"]}


class Change:
    """From a `described` checkpoint to the job whose fingerprint is `now`. Often there is none."""

    def __init__(self, saved: Checkpoint, job: Job, now: Mapping[str, Any]) -> None:
        self.saved, self.job, self._now = saved, job, now
        self.old_steps: Sequence[Described] = saved.fingerprint["steps"]
        self.differences: list[str] = []
        self._obstacles: list[str] = []
        self.split_names = [(-1, 0, name) for _, _, name in saved.split_names]
        """For the job. A split that has gone keeps its number, which is in the origins of rows."""
        self.new_splits: dict[int, list[int]] = {number: [] for number in job.inputs}
        """For each input, the finite ones."""
        self._grown: set[int] = set()
        numbers = list(job.inputs)
        inputs = pair_inputs(self.old_steps, [now["steps"][number]["sources"] for number in numbers])
        for place, number in enumerate(numbers):
            self._compare_input(number, *inputs.get(place, (None, {})))
        self.pairs = pair_steps(self.old_steps, now["steps"], {was: numbers[at] for at, (was, _) in inputs.items()})
        """For each old step that lives on, its number now."""
        self.earlier = {number: was for was, number in self.pairs.items()}
        self.ended: set[int] = set()
        """The steps to which no more rows will come."""
        self.kept: dict[int, dict[str, Any]] = {}
        """The steps that keep their state, each with the earlier values of the options that have changed."""
        for step in job.steps:
            self._compare_step(step)
        self._compare_the_rest()

    @property
    def moves_state(self) -> bool:
        """Whether the stored tables are of no use as they are."""
        return self.saved.format < FORMAT or bool(self.differences) or any(a != b for a, b in self.pairs.items())

    @property
    def resumed(self) -> set[str]:
        """The names that the steps which live on have now, and that of the rejects if they do."""
        return {self.job.steps[number].name for number in self.earlier} | ({"rejects"} if self.keeps_rejects else set())

    def old_name(self, was: int) -> str:
        return f"{self.old_steps[was]['kind']}-{was}"

    def refuse(self, place: object, upgrade: bool | None) -> None:
        """Unless the job may go on. `upgrade` is None where there is no such option."""
        if not self.differences or (upgrade and not self._obstacles):
            return
        lines = [f"{place} holds the checkpoints of a different job:", *_indented(self.differences)]
        if self._obstacles:
            lines += ["It cannot be upgraded:", *_indented(self._obstacles)]
        elif upgrade is not None:
            lines += [
                "With --upgrade (upgrade=True) it goes on from its sources' positions:",
                *_indented(self.effects()),
            ]
        raise WakelineError(
            "\n".join([*lines, "Or run the earlier job, or give this one its own checkpoints and output."])
        )

    def effects(self) -> list[str]:
        stateful = [step for step in self.job.steps if self._has_own_state(self._now["steps"][step.number])]
        empty = [step for step in stateful if step.number not in self.kept]
        gone = [was for was, step in enumerate(self.old_steps) if was not in self.pairs and self._has_own_state(step)]
        groups = {
            "keep their state": [self._label(step) for step in stateful if step.number in self.kept],
            "start empty": [self._label(step) for step in empty],
            "are dropped": [_label(self.old_name(was), self.old_steps[was]) for was in gone],
        }
        lines = [f"steps that {effect}: {', '.join(steps) or 'none'}" for effect, steps in groups.items()]
        for number, bound in self.job.inputs.items():
            if number in self.ended and (missing := [self._label(s) for s in empty if number in s.upstream]):
                lines.append(f"{bound} has been read to its end, so none of its rows reach {', '.join(missing)}")
        return lines + [f"the job was killed, so its last rows may never reach {to}" for to in self._uncommitted]

    def _compare_input(self, number: int, was: int | None, earlier: Mapping[int, int]) -> None:
        before = self.old_steps[was]["sources"] if was is not None else []
        splits = {(index, name): n for n, (at, index, name) in enumerate(self.saved.split_names) if at == was}
        read = set() if was is None else splits_read(self.saved, was)
        for index, source in enumerate(self._now["steps"][number]["sources"]):
            old, address = before[earlier[index]] if index in earlier else None, source["address"]
            for name in old["options"] | source["options"] if old else ():
                if old and (value := old["options"].get(name)) != source["options"].get(name):
                    self.differences.append(f"{address}: {_was(name, value, source['options'].get(name))}")
            # A split's name may hold the server's address.
            own = {
                name.replace(old["address"], address, 1): (place, name)
                for place, name in splits
                if old and place == earlier[index]
            }
            if not source["finite"]:
                self.differences += [] if old else [f"the source {address} is new"]
                for name, key in own.items():
                    self.split_names[splits.pop(key)] = number, index, name
            # A file may now come under another path or glob.
            others = {name: (place, name) for place, name in splits if place not in earlier.values()}
            for name, version in source["splits"].items():
                if (found := (own.get(name) or others.get(name))) not in splits:
                    self.differences.append(f"the input {name} is new")
                    self.new_splits[number].append(len(self.split_names))
                    self.split_names.append((number, index, name))
                    continue
                self.split_names[split := splits.pop(found)] = number, index, name
                # A live job never comes back to a backfill that it has read.
                if before[found[0]]["splits"].get(found[1], version) != version and not (
                    split in read and self.job.live
                ):
                    self.differences.append(f"the input {name} has changed")
                    self._obstacles.append(f"there is no telling which rows of {name} are new. Put them in a new file")
            if self.new_splits[number] or not (source["finite"] or old):
                self._grown.add(number)
        live = (source for place, source in enumerate(before) if not source["finite"] and place not in earlier.values())
        self.differences += [f"the source {source['address']} is gone" for source in live]
        unread = (name for (place, name), split in splits.items() if before[place]["finite"] and split not in read)
        self.differences += [f"the input {name} is gone, and has not been read to its end" for name in unread]

    def _compare_step(self, step: Step) -> None:
        number, new, was = step.number, self._now["steps"][step.number], self.earlier.get(step.number)
        senders = [edge.sender for edge in step.edges]
        if not step.operator:
            if was is not None and number not in self._grown and self.saved.settled[was] == END:
                self.ended.add(number)
            return
        if self.ended.issuperset(senders):
            self.ended.add(number)
        if was is None:
            self.differences += [] if self._is_implied(new) else [f"{self._label(step)} is new"]
            return
        old = self.old_steps[was]
        had_ended = bool(old["inputs"]) and all(self.saved.settled[sender] == END for sender in old["inputs"])
        reopened = had_ended and number not in self.ended
        if isinstance(step.operator, Write):
            self._compare_output(step, step.operator, old, new)
        elif new["kind"] == "latest":
            self.kept[number] = {}
        else:
            changed, retyped = dict(self._changed_options(old, new)), list(self._retyped(step, old))
            self.differences += [f"{self._label(step)}: {text}" for text in (*changed.values(), *retyped)]
            if self.earlier.keys() >= set(senders) and self.pairs.keys() >= set(old["inputs"]):
                moved = [self.pairs[sender] for sender in old["inputs"]] != senders
                self.differences += [f"{self._label(step)} takes its rows from another step"] if moved else []
            values = {name: old["options"].get(name) for name in changed}
            holds = not retyped and not reopened and (not changed or step.operator.state_holds(values))
            if holds and new["stateful"]:
                self.kept[number] = values

    def _compare_output(self, step: Step, write: Write, old: Described, new: Described) -> None:
        one_file = write.sink.ordered and not write.sink.in_process
        if old["columns"] and list(old["columns"].items()) != list(new["columns"].items()):
            self.differences.append(f"the columns of {write.sink} were {', '.join(old['columns'])}")
            self._obstacles += [f"{write.sink} is one file, so its columns are fixed. Name a new one"] * one_file
        elif self.pairs.get(old["inputs"][0], sender := step.edges[0].sender) != sender and sender in self.earlier:
            self.differences.append(f"{write.sink} takes its rows from another step")
        if self.saved.finished and one_file:
            self._obstacles.append(f"{write.sink} is complete, and rows cannot be added to it. Name a new output")

    def _compare_the_rest(self) -> None:
        dropped = {}
        for was, step in enumerate(self.old_steps):
            if was not in self.pairs and not self._is_implied(step):
                self.differences.append(f"{_label(self.old_name(was), step)} is gone")
                dropped[self.old_name(was)] = step["options"].get("to")
        if (rejects := self.saved.fingerprint["rejects"]) != self._now["rejects"] and not self.keeps_rejects:
            self.differences.append(_was("rejects", rejects, self._now["rejects"]))
            dropped["rejects"] = rejects
        self._uncommitted = sorted({dropped[name] for name, _ in self.saved.tokens if name in dropped})
        if self.saved.finished and not self._grown:
            self._obstacles.append("it has finished, and has no new input")
        elif self.saved.finished and not self.saved.intake:
            self._obstacles.append("it finished on Flink under an earlier release, which kept no positions")

    @property
    def keeps_rejects(self) -> bool:
        return without_server(self.saved.fingerprint["rejects"] or "") == without_server(self._now["rejects"] or "")

    def _changed_options(self, old: Described, new: Described) -> Iterator[tuple[str, str]]:
        """An option that a later release adds is absent from older checkpoints, and is no change."""
        lenient = self.saved.format < FORMAT
        # How Polars prints an expression differs between its releases, so only the same one's texts compare.
        comparable = self.saved.fingerprint["polars"] == self._now["polars"]
        for name, was in old["options"].items():
            now = new["options"].get(name, was if lenient else None)
            before, after = old["expressions"].get(name, []), new["expressions"].get(name, [])
            if comparable and (not set(after) <= set(before) if lenient else before != after):
                yield name, f"{name} is now {', '.join(after):.200}" if lenient else _was(name, before, after)
            elif not (_agree(was, now) if lenient else was == now):
                yield name, _was(name, was, now)

    def _retyped(self, step: Step, old: Described) -> Iterator[str]:
        for edge, sender in zip(step.edges, old["inputs"], strict=False):
            before, after = self.old_steps[sender]["columns"], self._now["steps"][edge.sender]["columns"]
            for name in edge.columns:
                if name in before and name in after and before[name] != after[name]:
                    yield _was(f"column '{name}'", before[name], after[name])

    def _is_implied(self, step: Described) -> bool:
        return step["kind"] in (format_1.IMPLIED_KINDS if self.saved.format < FORMAT else ("latest",))

    def _has_own_state(self, step: Described) -> bool:
        return step["stateful"] and step["kind"] not in ("read", "write", "latest")

    def _label(self, step: Step) -> str:
        return _label(step.name, self._now["steps"][step.number])


def _label(name: str, step: Described) -> str:
    if step["kind"] == "write":
        return f"the output {step['options']['to']}"
    return f"{name} ({step['uid']})" if step["uid"] else name


def _was(name: str, before: Any, after: Any) -> str:
    return f"{name} was {shown(name, before, 200)} and is now {shown(name, after, 200)}"


def _indented(lines: Sequence[str], most: int = 30) -> list[str]:
    return [f"  {line}" for line in lines[:most]] + [f"  and {len(lines) - most} more"] * (len(lines) > most)


def _agree(old: Any, new: Any) -> bool:
    """Equal, but for the parts that only one of them has."""
    if isinstance(old, dict) and isinstance(new, dict):
        return all(_agree(old[name], new[name]) for name in old.keys() & new.keys())
    if isinstance(old, list) and isinstance(new, list):
        return len(old) == len(new) and all(map(_agree, old, new))
    return bool(old == new)
