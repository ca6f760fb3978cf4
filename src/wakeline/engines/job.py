"""From a plan to a job: every step bound to its schemas, unused columns dropped, and steps grouped in stages."""

import secrets
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from wakeline import plan
from wakeline.columns import EVENT_TIME_COLUMNS, KEY, ON_REQUEST, ORDER, STAMPS, TIME, TIME0, require, visible
from wakeline.contracts.operator import Anywhere, Broadcast, ByKey, Operator, Routing
from wakeline.contracts.sink import Destination, Sink
from wakeline.contracts.source import Layout, UsesLayout
from wakeline.engines.inputs import BoundInput, StoredSource
from wakeline.engines.latest import followed_steps
from wakeline.engines.origins import REJECTS_SCHEMA
from wakeline.engines.outputs import Sort, Write
from wakeline.errors import WakelineError, first_line


@dataclass
class Edge:
    """How rows go from one step to a port of another."""

    sender: int
    receiver: int
    port: int
    routing: Routing = field(default_factory=Anywhere)
    columns: list[str] = field(default_factory=list)
    """What the receiver gets, in order."""
    fused: bool = False
    """Rows stay in their task: both steps are in one stage."""


@dataclass
class Step:
    """A bound operator, or an input, which has none."""

    number: int
    operator: Operator | None
    edges: list[Edge]
    """Into it, by port."""
    uid: str | None = None
    live: bool = False
    schema: pl.Schema = field(default_factory=pl.Schema)
    """Of its output, stamps included."""
    time_from: str | None = None
    """The column from which the engine gives the output its TIME, if the operator does not."""
    derives_order: bool = False
    ties: Sequence[str] = ()
    keyed_by: tuple[str, ...] | None = None
    consumers: list[Edge] = field(default_factory=list)
    upstream: frozenset[int] = frozenset()
    """The steps that lead to it."""
    branch: bool = False
    """The job forks before it, so other steps may get the same rows."""
    layout: Layout | None = None
    """What was recognised in the source of its rows, until they are made into tracks."""
    upgrade: tuple[Mapping[str, Any], int] | None = None
    """What to tell `Operator.upgraded`, if the step keeps its state although its options have changed."""

    @property
    def name(self) -> str:
        return f"{self.operator.kind if self.operator else 'read'}-{self.number}"


@dataclass
class Stage:
    """Steps that run one after another in each task. Only the first takes rows from other tasks."""

    steps: list[Step]

    @property
    def single(self) -> bool:
        """All rows go to one task."""
        routings = {edge.routing for edge in self.steps[0].edges}
        return routings - {Broadcast()} == {ByKey()}


@contextmanager
def blaming(step: Step) -> Iterator[None]:
    """Turn whatever a step raises into one line that names it."""
    try:
        yield
    except WakelineError:
        raise
    except Exception as error:
        raise WakelineError(f"Step {step.name} failed: {type(error).__name__}: {first_line(error)}") from error


class Job:
    """What both engines run. Making one reads samples and zones, and writes nothing.

    `stored` is what the checkpoint knows of the sources, if the job resumes. With `rejects`, rows keep all
    their columns, so that those set aside can be written whole. With `whole_fixes`, the objects' fixes keep theirs,
    for `follow_objects`.
    """

    def __init__(
        self,
        outputs: Sequence[tuple[Sink, plan.Node]],
        *,
        rejects: Sink | None = None,
        one_writer: bool = True,
        whole_fixes: bool = False,
        stored: Mapping[plan.Input, Mapping[int, StoredSource]] | None = None,
        stopped: Callable[[], bool] = lambda: False,
    ) -> None:
        self.steps: list[Step] = []
        self.inputs: dict[int, BoundInput] = {}
        self.latest: list[Step] = []
        self.split_names: list[tuple[int, int, str]] = []
        self.rejects = Write(rejects, one_writer=True) if rejects else None
        steps: dict[plan.Node, Step] = {}
        try:
            for node in plan.upstream(node for _, node in outputs):
                operator = None if isinstance(node, plan.Input) else copy(node.operator)
                step = steps[node] = self._add(operator, [steps[earlier] for earlier in node.inputs])
                try:
                    if isinstance(node, plan.Operation) and node.uid:
                        if any(each.uid == node.uid for each in self.steps):
                            raise WakelineError(f"Two steps have the uid '{node.uid}'. Give each its own.")
                        step.uid = node.uid
                    if isinstance(node, plan.Input):
                        number, saved = step.number, (stored or {}).get(node, {})
                        self.inputs[number] = BoundInput(node.sources, self.split_names, number, saved, stopped)
                    self._bind(step, everything=True)
                except WakelineError as error:
                    error.node = node
                    raise
            for step in self.steps:
                step.branch = any(len(self.steps[number].consumers) > 1 for number in step.upstream)
            for sink, node in outputs:
                self._add_output(sink, steps[node], one_writer)
            for number, bound in self.inputs.items():
                bound.follows = self._only_amends(self.steps[number])
            self._followed = followed_steps(self.steps, self.inputs)
            self._drop_unused_columns(self._followed if whole_fixes else {})
        except BaseException:
            self.close()
            raise
        self.stages = self._group_stages()

    @property
    def live(self) -> bool:
        return any(each.live for each in self.inputs.values())

    @property
    def writes(self) -> dict[str, Write]:
        """Every output, by the name of its step, and the rejects."""
        writes = {step.name: step.operator for step in self.steps if isinstance(step.operator, Write)}
        return writes | ({"rejects": self.rejects} if self.rejects else {})

    def follow_objects(self, new_stages: bool) -> None:
        """Add the `latest` steps. They take the columns that are there, so that no other step changes."""
        for number, operator in self._followed.items():
            sender = self.steps[number]
            if operator.can_follow(sender.schema) and (sender.operator or new_stages):
                self.latest.append(step := self._add(operator, [sender]))
                step.edges[0].columns = sender.schema.names()
                self._bind(step, everything=True)
        self.stages = self._group_stages()

    def address(self, name: str, run: int, *, checkpointed: bool, resumed: Container[str] = ()) -> None:
        """Tell the outputs whose they are. `run` rises with each restart, so writers' names sort in time order.

        `resumed` has the names of those that the job had at its checkpoint.
        """
        if self.rejects:
            self.rejects.bind([REJECTS_SCHEMA])
        by_name = {step.name: step for step in self.steps}
        for step_name, write in self.writes.items():
            earlier = [self.steps[n] for n in sorted(by_name[step_name].upstream)] if step_name in by_name else []
            outlines = [step.operator.outlines for step in earlier if step.operator]
            write.destination = Destination(name, write.schema, self.live, checkpointed, step_name in resumed, outlines)
            write.attempt = f"{run:010d}-{secrets.token_hex(3)}"

    def close(self) -> None:
        for each in self.inputs.values():
            each.close()

    def _only_amends(self, step: Step) -> bool:
        receivers = ((edge.port, self.steps[edge.receiver]) for edge in step.consumers)
        return bool(step.consumers) and all(
            (receiver.operator and port in receiver.operator.amending_ports) or self._only_amends(receiver)
            for port, receiver in receivers
        )

    def _add(self, operator: Operator | None, senders: Sequence[Step]) -> Step:
        number = len(self.steps)
        step = Step(number, operator, [Edge(sender.number, number, port) for port, sender in enumerate(senders)])
        for sender, edge in zip(senders, step.edges, strict=True):
            sender.consumers.append(edge)
        step.upstream = frozenset(earlier for sender in senders for earlier in (sender.number, *sender.upstream))
        self.steps.append(step)
        return step

    def _add_output(self, sink: Sink, step: Step, one_writer: bool) -> None:
        if sorts := sink.ordered and not step.live:
            fixes = TIME0 in step.schema and not step.ties
            step = self._add(Sort(step.ties, sink.most_sorted_fixes if fixes else None), [step])
            self._bind(step, everything=True)
        self._bind(self._add(Write(sink, (one_writer or sink.ordered) and not sorts), [step]), everything=True)

    def _bind(self, step: Step, everything: bool) -> None:
        if step.operator is None:
            step.schema, step.live = self.inputs[step.number].schema, self.inputs[step.number].live
            step.layout = self.inputs[step.number].whole[0]
            return
        senders = [self.steps[edge.sender] for edge in step.edges]
        step.layout = None if TIME0 in senders[0].schema else senders[0].layout
        if isinstance(step.operator, UsesLayout):
            step.operator.layout = step.layout
        offered = [{**sender.schema, KEY: pl.Int64()} for sender in senders]
        if everything:
            schemas = [sender.schema for sender in senders]
        else:
            schemas = [
                pl.Schema({c: offer[c] for c in e.columns}) for e, offer in zip(step.edges, offered, strict=True)
            ]
        with blaming(step):
            schema = dict(step.operator.bind(schemas))
            routings, ties = step.operator.routing(), step.operator.ties()
        if len(routings) != len(senders):
            raise WakelineError(f"{step.operator.kind}: it has {len(senders)} inputs, but routes {len(routings)}.")
        for edge, routing, sender in zip(step.edges, routings, senders, strict=True):
            edge.routing = routing
            if isinstance(routing, ByKey):
                require(sender.schema, routing.columns, step.operator.kind)
        step.live = any(sender.live for sender in senders)
        step.ties = [name for name in (senders[0].ties if ties is None else ties) if name.removeprefix("-") in schema]
        first = routings[0].columns if isinstance(routings[0], ByKey) else senders[0].keyed_by
        step.keyed_by = first if step.operator.keeps_key() and KEY in schema else None
        times = (name for name in EVENT_TIME_COLUMNS if isinstance(schema.get(name), pl.Datetime))
        step.time_from = None if TIME in schema or not step.operator.stamps_time else next(times, None)
        step.derives_order = ORDER not in schema
        step.schema = pl.Schema(schema | ({TIME: pl.Int64} if step.time_from else {}) | {ORDER: pl.Int64})

    def _drop_unused_columns(self, whole: Iterable[int]) -> None:
        wanted: dict[int, set[str]] = defaultdict(set, {n: set(self.steps[n].schema) - ON_REQUEST for n in whole})
        needed: dict[int, list[set[str]]] = {}
        for step in reversed(self.steps):
            if step.operator is None:
                continue
            if step.time_from and TIME in wanted[step.number]:
                wanted[step.number].add(step.time_from)
            if step.derives_order and ORDER in wanted[step.number]:
                wanted[step.number] |= {name.removeprefix("-") for name in step.ties}
            declared = step.operator.needs(frozenset(wanted[step.number]))
            needed[step.number] = []
            for edge in step.edges:
                columns = set(visible(self.steps[edge.sender].schema))
                if declared is None:
                    columns |= STAMPS | {KEY} | (wanted[step.number] & ON_REQUEST)
                elif self.rejects and not isinstance(step.operator, Write):
                    columns |= {ORDER, *declared[edge.port]}
                else:
                    columns = set(declared[edge.port])
                    # Its origin shows whether another branch has set a row aside too.
                    columns |= {ORDER} if step.branch else set()
                needed[step.number].append(columns)
                wanted[edge.sender] |= columns | set(edge.routing.columns if isinstance(edge.routing, ByKey) else ())
        for step in self.steps:
            if step.operator is None:
                self.inputs[step.number].narrow(wanted[step.number])
            for edge, columns in zip(step.edges, needed.get(step.number, ()), strict=True):
                offered = [*self.steps[edge.sender].schema, *([KEY] if isinstance(edge.routing, ByKey) else [])]
                # A batch with no columns would have no rows either.
                edge.columns = [name for name in dict.fromkeys(offered) if name in columns] or [ORDER]
            self._bind(step, everything=False)
            step.derives_order &= ORDER in wanted[step.number] or any(ORDER in e.columns for e in step.consumers)

    def _group_stages(self) -> list[Stage]:
        stages: dict[int, Stage] = {}
        for step in self.steps:
            if not step.edges:
                continue
            edge, sender = step.edges[0], self.steps[step.edges[0].sender]
            in_place = edge.routing == Anywhere() or (sender.keyed_by and edge.routing == ByKey(sender.keyed_by))
            edge.fused = bool(in_place and sender.operator and len(step.edges) == 1)
            stages[step.number] = stages[sender.number] if edge.fused else Stage([])
            stages[step.number].steps.append(step)
        return [stage for number, stage in stages.items() if stage.steps[0].number == number]
