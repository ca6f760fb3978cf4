"""From a job's stages to a Flink job: readers, and one keyed operator for each stage."""

import secrets
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import count
from typing import Any

from pyflink.common import Types
from pyflink.datastream import DataStream, KeyedStream, StreamExecutionEnvironment

from wakeline.engines.flink import distribution, java
from wakeline.engines.flink.functions import ReaderFunction, StageFunction, letter_type, record_type, tag
from wakeline.engines.flink.link import Rendezvous
from wakeline.engines.flink.rest import Rest
from wakeline.planning.steps import Stage

_KEY_GROUPS = 256
"""Savepoints depend on it, and on the operators' uids."""

_OPTIONS = {
    "execution.target": "remote",
    "execution.runtime-mode": "STREAMING",
    "pipeline.max-parallelism": _KEY_GROUPS,
    "pipeline.object-reuse": True,
    # A record is a whole batch, so none is kept waiting for company.
    "execution.buffer-timeout.interval": "0ms",
    "python.fn-execution.bundle.size": 1,
    "python.metric.enabled": False,
    "python.operator-chaining.enabled": False,
    "restart-strategy.type": "none",
    "state.backend.type": "hashmap",
}


@cache
def task_keys(tasks: int) -> list[int]:
    """For each of an operator's subtasks, a key that Flink routes to it."""
    flink = java.jvm().org.apache.flink
    assign = flink.runtime.state.KeyGroupRangeAssignment.assignKeyToParallelOperator
    row, found, keys = flink.types.Row(1), dict[int, int](), count()
    while len(found) < tasks:
        row.setField(0, key := next(keys))
        found.setdefault(assign(row, _KEY_GROUPS, tasks), key)
    return [found[task] for task in range(tasks)]


def keeping_state(folder: str, resume_from: str | None) -> dict[str, object]:
    """The options for a job whose client asks for checkpoints. The last but one is kept until it has noted the last."""
    return {
        "execution.checkpointing.interval": "36500d",
        "execution.checkpointing.mode": "EXACTLY_ONCE",
        "execution.checkpointing.storage": "filesystem",
        "execution.checkpointing.dir": folder,
        "execution.checkpointing.num-retained": 2,
        "execution.checkpointing.externalized-checkpoint-retention": "RETAIN_ON_CANCELLATION",
        "restart-strategy.type": "exponential-delay",
        "restart-strategy.exponential-delay.attempts-before-reset-backoff": 5,
        "restart-strategy.exponential-delay.reset-backoff-threshold": "1min",
        "execution.state-recovery.ignore-unclaimed-state": True,
        **({"execution.state-recovery.path": resume_from} if resume_from else {}),
    }


def submit(
    rest: Rest,
    stages: Mapping[int, Stage],
    keys: Mapping[int, Sequence[int]],
    readers: int,
    client: Rendezvous,
    options: Mapping[str, object],
) -> str:
    """Start the job, and give its id."""
    python = distribution.python_options() | {"python.execution-mode": "process"}
    python |= {name: value for name, value in rest.configuration().items() if name.startswith("python.")}
    place = {"rest.address": rest.host, "rest.port": rest.port}
    with java.explained("start the job"):
        settings = java.configuration({**python, **_OPTIONS, **place, **options})
        environment = StreamExecutionEnvironment(java.jvm().StreamExecutionEnvironment(settings))
        if python["python.execution-mode"] == "process":
            environment.add_jars(distribution.python_jar().as_uri())
        _build(environment, stages, keys, readers, client)
        kinds = dict.fromkeys(step.operator.kind for stage in stages.values() for step in stage.steps if step.operator)
        return str(environment.execute_async(f"wakeline: {', '.join(kinds)}").get_job_id())


def _build(
    environment: Any, stages: Mapping[int, Stage], keys: Mapping[int, Sequence[int]], readers: int, client: Rendezvous
) -> None:
    # The ticks get a new uid each time: their old splits would not reach the subtasks that a rescaling adds.
    ticks = DataStream(environment._j_stream_execution_environment.fromSequence(0, 1 << 62))
    ticks.name("ticks").uid(f"ticks-{secrets.token_hex(8)}").set_parallelism(readers)
    reading = ticks.process(ReaderFunction(client), record_type()).name("read").uid("read").set_parallelism(readers)
    operators: dict[int, DataStream] = {}
    for head, stage in stages.items():
        edges = stage.steps[0].edges if stage.steps else []
        senders = dict.fromkeys([reading, *(operators.get(edge.sender, reading) for edge in edges)])
        operator = _keyed(list(senders), head).process(StageFunction(client, head), record_type())
        operator.name(", ".join(step.name for step in stage.steps) or "earlier state").uid(f"stage-{head}")
        operator.set_parallelism(len(keys[head]) if stage.steps else 1)
        operators |= {step.number: operator for step in stage.steps}


def _keyed(senders: Sequence[DataStream], stage: int) -> KeyedStream:
    """What `get_side_output`, `union` and `key_by` give, without the Python operator that each would put between."""
    first, *others = (
        DataStream(each._j_data_stream.getSideOutput(tag(stage).get_java_output_tag())) for each in senders
    )
    records = first.union(*others) if others else first
    key_type = Types.ROW([Types.INT()]).get_java_type_info()
    return KeyedStream(records._j_data_stream.keyBy(java.jvm().KeyByKeySelector(), key_type), letter_type(), records)
