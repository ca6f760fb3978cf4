"""What the runtime does with the state that an operator has declared."""

import polars as pl

from wakeline.contracts.operator import Operator, Tables, Task
from wakeline.errors import WakelineError

VERSION = "@"
"""From version 2 on, a table is stored as `name@version`."""


def snapshot(operator: Operator, task: Task) -> Tables:
    """The declared state, and any tables that the operator saves by itself."""
    tables: dict[str, pl.DataFrame] = {}
    for state, version in task.declared.values():
        tables |= {name if version == 1 else f"{name}{VERSION}{version}": rows for name, rows in state.save().items()}
    return {**tables, **operator.snapshot()}


def restore(operator: Operator, task: Task, tables: Tables) -> None:
    """State that the checkpoint lacks stays empty."""
    versions = {name: version or "1" for name, _, version in (stored.partition(VERSION) for stored in tables)}
    unversioned = {stored.partition(VERSION)[0]: rows for stored, rows in tables.items()}
    for name, (state, version) in task.declared.items():
        if versions.get(name, str(version)) != str(version):
            raise WakelineError(
                f"{operator.kind}: the checkpoint has version {versions[name]} of its state '{name}', and this "
                f"code reads version {version}. Resume with the code that wrote it, or start the job afresh."
            )
        if name in versions:
            state.load(unversioned)
            keep_within_memory(task)
    operator.restore(tables)


def expire(task: Task, watermark: int) -> None:
    for state, _ in task.declared.values():
        state.expire(watermark)


def keep_within_memory(task: Task) -> None:
    sizes = [(state.tidy(), state) for state, _ in task.declared.values()]
    held = sum(size for size, _ in sizes)
    for size, state in sorted(sizes, key=lambda each: -each[0]):
        if held > task.memory:
            state.spill()
            held -= size
