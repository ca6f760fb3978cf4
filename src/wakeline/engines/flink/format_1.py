"""The state of a checkpoint of format 1, whose tasks each kept their own in Flink."""

import io
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from pyflink.common import Types
from pyflink.datastream import KeyedProcessFunction, RuntimeContext
from pyflink.datastream.state import ListStateDescriptor

from wakeline.checkpoints.rescaling import merge_snapshots
from wakeline.checkpoints.stored import Checkpoint
from wakeline.engines.flink import graph, java
from wakeline.engines.flink.folder import for_flink
from wakeline.engines.flink.functions import stored_bytes_type
from wakeline.engines.flink.rest import Rest
from wakeline.errors import WakelineError
from wakeline.runtime.upgrades.changes import Change


def with_state(change: Change, rest: Rest | None, folder: str) -> Checkpoint:
    """The change's checkpoint with its tables and positions. Only a Flink job can take them out of Flink's files."""
    saved = change.saved

    class Giving(KeyedProcessFunction):
        def open(self, runtime_context: RuntimeContext) -> None:
            self._state = runtime_context.get_list_state(ListStateDescriptor("snapshot", stored_bytes_type()))

        def process_element(self, task: Any, context: Any) -> Iterator[Any]:
            yield task, b"".join(self._state.get() or ())

    options = {"execution.state-recovery.path": for_flink(f"{folder}/flink/{saved.engine['state']}/_metadata")}
    with java.explained("read the savepoint"):
        flink = graph.environment(rest, options | {"parallelism.default": 1, "collect-sink.batch-size.max": "1gb"})
        first, *others = (
            flink.from_collection([(int(head), task, key) for task, key in enumerate(keys)])
            .key_by(lambda task: task[2], Types.INT())
            .process(Giving())
            .uid(f"stage-{head}")
            for head, keys in saved.engine["keys"].items()
        )
        with (first.union(*others) if others else first).execute_and_collect("wakeline: read a savepoint") as found:
            stored = [Checkpoint.load(io.BytesIO(content)) if content else None for _, content in sorted(found)]
    if not (parts := [each for each in stored if each and each.number == saved.number]) or len(parts) < len(stored):
        raise WakelineError(f"{folder}: Flink's files there do not belong to the job's last checkpoint.")
    tables = {
        was: merge_snapshots(change.job.steps[now], [each.tables[was] for each in parts if was in each.tables])
        for was, now in change.pairs.items()
    }
    return replace(saved, intake=next((each.intake for each in parts if each.intake), saved.intake), tables=tables)
