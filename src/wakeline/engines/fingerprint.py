"""What a checkpoint remembers of its job, so that it is not resumed by a different one."""

import re
from collections.abc import Mapping, Set
from dataclasses import fields, is_dataclass
from typing import Any

import polars as pl
from pydantic import SecretStr

from wakeline.columns import visible
from wakeline.engines.job import Job
from wakeline.errors import WakelineError


def fingerprint(job: Job) -> dict[str, Any]:
    steps: list[dict[str, Any]] = []
    expressions: list[str] = []
    for step in job.steps:
        if step.operator:
            options = step.operator.options()
        else:
            sources = job.inputs[step.number].sources
            options = {"from": [str(s) for s in sources], "options": [s.identity() for s in sources]}
        columns = {name: str(step.schema[name].base_type()) for name in visible(step.schema)}
        inputs = [edge.sender for edge in step.edges]
        steps.append({"step": step.name, **_plain(options, expressions), "its inputs": inputs, "its columns": columns})
    versions = {
        name: _plain(source.version(name), [])
        for bound in job.inputs.values()
        for source in bound.sources
        if source.finite
        for name in source.splits()
    }
    rejects = str(job.rejects.sink) if job.rejects else None
    return {"steps": steps, "expressions": {pl.__version__: expressions}, "splits": versions, "rejects": rejects}


def refuse_changes(saved: Mapping[str, Any], now: Mapping[str, Any], folder: object) -> None:
    if change := _first_change(saved, now):
        raise WakelineError(
            f"{folder} holds the checkpoints of a different job: {change}. "
            "Run that job again, or give this one its own checkpoints and output."
        )


def _first_change(saved: Mapping[str, Any], now: Mapping[str, Any]) -> str | None:
    before, after = ([step["step"].rpartition("-")[0] for step in each["steps"]] for each in (saved, now))
    if before != after:
        return f"its steps were {', '.join(before)}"
    for old, new in zip(saved["steps"], now["steps"], strict=True):
        # An option that a later release adds is absent from older checkpoints, and is no change.
        for name in old:
            if old[name] != new.get(name):
                return f"in {old['step']}, {name} was {old[name]!s:.200} and is now {new.get(name)!s:.200}"
    # How Polars prints an expression differs between its releases, so only the same one's texts compare.
    for old, new in zip(saved["expressions"].get(pl.__version__, ()), now["expressions"][pl.__version__], strict=False):
        if old != new:
            return f"the expression {old:.200} is now {new:.200}"
    for name in saved["splits"] | now["splits"]:
        if name not in now["splits"] or name not in saved["splits"]:
            return f"the input {name} is {'new' if name in now['splits'] else 'gone'}"
        version = now["splits"][name]
        # The earliest checkpoints hold only a table's length, which is the first part of its version.
        if saved["splits"][name] not in (version, *(version[:1] if isinstance(version, list) else ())):
            return f"the input {name} has changed"
    return None if saved["rejects"] == now["rejects"] else f"`rejects` was {saved['rejects']}"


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
