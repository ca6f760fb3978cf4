"""What a checkpoint remembers of its job: a description of each step, as JSON."""

import re
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from typing import Any

import polars as pl
from pydantic import SecretStr

from wakeline.columns import visible
from wakeline.engines.job import Job, Step


def fingerprint(job: Job) -> dict[str, Any]:
    versions = {
        name: _plain(source.version(name), [])
        for bound in job.inputs.values()
        for source in bound.sources
        if source.finite
        for name in source.splits()
    }
    return {
        "steps": [_described(step, job) for step in job.steps],
        "polars": pl.__version__,
        "splits": versions,
        "rejects": str(job.rejects.sink) if job.rejects else None,
    }


def _described(step: Step, job: Job) -> dict[str, Any]:
    expressions: list[str] = []
    if step.operator:
        options = step.operator.options()
    else:
        sources = job.inputs[step.number].sources
        options = {"from": [str(s) for s in sources], "options": [s.identity() for s in sources]}
    return {
        "kind": step.operator.kind if step.operator else "read",
        "uid": None,
        "stateful": not step.operator or step.operator.is_stateful(),
        "options": _plain(options, expressions),
        "expressions": expressions,
        "inputs": [edge.sender for edge in step.edges],
        "columns": {name: str(step.schema[name].base_type()) for name in visible(step.schema)},
    }


def _plain(value: Any, expressions: list[str]) -> Any:
    """An option as JSON that is the same in every process."""
    if value is None or isinstance(value, bool | int | str):
        return value
    if isinstance(value, SecretStr):
        return None
    if isinstance(value, pl.Expr):
        expressions.append(_without_addresses(str(value)))
        return sorted(set(value.meta.root_names()))
    if isinstance(value, pl.DataFrame):
        return f"a table of {value.height} rows"
    if isinstance(value, Mapping):
        return {str(name): _plain(each, expressions) for name, each in value.items()}
    if isinstance(value, list | tuple | Set):
        return [_plain(each, expressions) for each in (sorted(value, key=str) if isinstance(value, Set) else value)]
    if is_dataclass(value) and not isinstance(value, type):
        return {each.name: _plain(getattr(value, each.name), expressions) for each in fields(value) if each.repr}
    if callable(value):
        return getattr(value, "__name__", type(value).__name__)
    return _without_addresses(str(value))


def _without_addresses(text: str) -> str:
    return re.sub(r"( at |python_udf:? ?)0x[0-9a-fA-F]+", "", text)
