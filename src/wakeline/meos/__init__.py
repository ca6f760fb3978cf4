"""MEOS, the library of temporal types under MobilityDB, as Polars expressions.

`wl.meos.<name>(...)` takes expressions or constants in the order of the C function of that name. MEOS's values are
columns of WKB. `wakeline meos WORD` finds functions, and `help` shows one's tier and signature.
"""

from importlib import import_module
from typing import Any

from wakeline.errors import WakelineError

catalogue = import_module("wakeline.meos.catalogue")

_OWN = {"instant": "bridges", "sequence": "bridges", "failure": "expressions", "register": "flink_sql"}


class _NoSuchFunction(WakelineError, AttributeError):
    pass


def __getattr__(name: str) -> Any:
    """Functions are made on first use. A worker process imports this package, and must not import Polars."""
    if name in _OWN:
        return getattr(import_module(f"wakeline.meos.{_OWN[name]}"), name)
    if name not in catalogue.entries():
        advice = "" if name.startswith("_") else import_module("wakeline.meos.search").nearest(name)
        raise _NoSuchFunction(f"MEOS has no function '{name}'. {advice}")
    if reason := catalogue.why_not(name):
        raise _NoSuchFunction(f"{name} is not offered: {reason}.")
    return globals().setdefault(name, import_module("wakeline.meos.expressions").expression_maker(name))


def __dir__() -> list[str]:
    return [*_OWN, *catalogue.offered()]
