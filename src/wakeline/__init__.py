"""Stream processing for moving objects: from positions to zone crossings, encounters, stops and trips."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wakeline._public import *  # noqa: F403

__version__ = "0.1.0"


def __getattr__(name: str) -> Any:
    """Names load on first use, so that `wakeline --help` imports neither Polars nor Numba."""
    if name == "meos":
        return import_module("wakeline.meos")
    if name in _PLACES:
        return getattr(import_module(f"wakeline.{_PLACES[name]}"), name)
    raise AttributeError(f"module 'wakeline' has no attribute '{name}'")


_PLACES = {
    name: module
    for module, names in {
        "api.stream": "Stream read run",
        "api.aggregates": "combine distinct frequent",
        "api.revisions": "final_revisions",
        "api.keyed": "KeyedStream WindowedStream",
        "operators.process": "Process Context",
        "api.zone_events": "inside",
        "engines.flink.embedding": "apply_to_datastream",
        "api.tracks": "Tracks",
        "api.windows": "tumbling sliding session by_count",
        "contracts.operator": "Operator ByKey Broadcast Anywhere Rejects Count Settled Task",
        "contracts.sink": "Sink Writer Destination",
        "contracts.source": "Source Reader Chunk Layout",
        "engines.summary": "Summary",
        "errors": "WakelineError WakelineWarning",
        "units": "END",
    }.items()
    for name in names.split()
}
