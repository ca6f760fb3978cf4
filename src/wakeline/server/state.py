"""A copy of one step's state, and finding a key or a zone in it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from wakeline.columns import KEY, TIMESTAMP, attach, only
from wakeline.contracts.operator import ByKey, Operator, Tables, Task
from wakeline.kernel import Array, view
from wakeline.planning.steps import Step
from wakeline.runtime.job import Job
from wakeline.runtime.observer import Answers
from wakeline.state.declared import snapshot
from wakeline.state.keys import hash_rows

INSIDE = "inside"
"""The table in which a step with zones has a row for each track in each zone."""


def keyed_tables(operator: Operator, task: Task) -> Tables:
    return {name: table for name, table in snapshot(operator, task).items() if KEY in table.columns}


def size_in_bytes(operator: Operator, task: Task) -> int | None:
    """State that cannot be saved has no size."""
    with suppress(Exception):
        return sum(int(table.estimated_size()) for table in snapshot(operator, task).values())
    return None


def key_columns(job: Job, step: Step) -> dict[str, pl.DataType]:
    """What the step's state is kept by, with the types."""
    if not step.edges:
        return {}
    edge = step.edges[0]
    sender = job.steps[edge.sender]
    names = edge.routing.columns if isinstance(edge.routing, ByKey) else ()
    return {name: sender.schema[name] for name in names}


def key_of(texts: Sequence[str], kinds: Sequence[pl.DataType]) -> int | None:
    """The KEY of these values, or None if they are not of these types."""
    values = [_parsed(pl.Series(str(at), [text]), kinds[at]) for at, text in enumerate(texts)]
    if any(value.null_count() for value in values):
        return None
    return int(hash_rows(pl.DataFrame(values), [value.name for value in values])[0])


def _parsed(text: pl.Series, kind: pl.DataType) -> pl.Series:
    with suppress(pl.exceptions.PolarsError):
        if isinstance(kind, pl.Datetime):
            return text.str.to_datetime(time_unit=kind.time_unit, time_zone="UTC", strict=False)
        if kind == pl.Date:
            return text.str.to_date(strict=False)
        if kind == pl.Boolean:
            return text.replace_strict({"true": True, "false": False}, default=None)
        if kind == pl.Binary:
            return text.str.decode("hex", strict=False)
        # A key of any other type hashes as its text does.
        return text.cast(kind, strict=False) if kind.is_numeric() else text
    return text.clear(1)


@dataclass(frozen=True)
class StepState:
    tables: Tables

    @classmethod
    def digest(cls, answers: Answers) -> "StepState":
        (snapshots,) = answers.values()
        names = dict.fromkeys(name for tables in snapshots for name in tables)
        return cls({n: pl.concat([each[n] for each in snapshots if n in each], how="diagonal_relaxed") for n in names})

    def of_key(self, key: int) -> dict[str, Array]:
        """The numbers of its rows, in each table that has some."""
        return {name: found for name, keys in self._keys.items() if len(found := np.flatnonzero(keys == key))}

    def inside(self, zone: str) -> Array:
        return np.flatnonzero((self._zones == zone).to_numpy())

    @cached_property
    def stays(self) -> pl.DataFrame:
        table = self.tables[INSIDE]
        return attach(only(table["who"].struct.unnest(), ["id", "track"]), table["since"].cast(TIMESTAMP))

    @cached_property
    def stay_keys(self) -> Array:
        """Within a zone, each stay has its own."""
        return self._keys[INSIDE] + view(self.stays["track"])

    @cached_property
    def occupancy(self) -> Counter[str]:
        return Counter(dict(self._zones.value_counts().iter_rows()) if INSIDE in self.tables else {})

    @cached_property
    def _zones(self) -> pl.Series:
        return self.tables[INSIDE]["label"].struct.field("zone")

    @cached_property
    def _keys(self) -> dict[str, Array]:
        return {name: view(table[KEY]) for name, table in self.tables.items()}
