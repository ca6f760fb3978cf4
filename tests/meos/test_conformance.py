"""Calls from MobilityDB's regression outputs and manual, with their results."""

import json
import math
import re
from datetime import UTC, datetime

import polars as pl

import wakeline as wl

_PLAIN = {
    "null": lambda text: None,
    "bool": lambda text: text == "true",
    "int": int,
    "float": float,
    "cstring": str,
    "timestamptz": lambda text: datetime.fromisoformat(text).replace(tzinfo=UTC),
    "interval": lambda text: wl.meos.pg_interval_in(text, -1),
    "geometry": lambda text: wl.meos.geom_in(text, -1),
    "geography": lambda text: wl.meos.geog_in(text, -1),
}
_NUMBER = re.compile(r"(?<![\d:.-])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?![\d:.-])")


def value(type, text):
    return _PLAIN[type](text) if type in _PLAIN else getattr(wl.meos, f"{type}_in")(text)


def printed(type, wkb):
    if type in ("geometry", "tgeompoint", "tgeogpoint"):
        return (wl.meos.geo_as_ewkt if type == "geometry" else wl.meos.tspatial_as_ewkt)(wkb, 9)
    return getattr(wl.meos, f"{type}_out")(*[wkb, 9][: 1 + bool(re.search("float|box", type))])


def agree(got, expected):
    if isinstance(expected, float):
        return math.isclose(got, expected, rel_tol=1e-7, abs_tol=1e-6)
    if not isinstance(expected, str) or got is None:
        return got == expected
    numbers = zip(_NUMBER.findall(got), _NUMBER.findall(expected), strict=False)
    return _NUMBER.sub("", got) == _NUMBER.sub("", expected) and all(agree(float(a), float(b)) for a, b in numbers)


def outcome(case):
    """The arguments go through columns, as a job's would."""
    given = {f"a{place}": value(**argument) for place, argument in enumerate(case["args"])}
    row = pl.select(**{name: each for name, each in given.items() if isinstance(each, pl.Expr)})
    arguments = [pl.col(name) if name in row.columns else each for name, each in given.items()]
    call = getattr(wl.meos, case["function"])(*arguments)
    got, why = row.select(result=call, why=wl.meos.failure(call)).row(0)
    assert why is None
    kind, expected = case["expected"]["type"], value(**case["expected"])
    if isinstance(expected, pl.Expr):
        return pl.select(a=printed(kind, got), b=printed(kind, expected)).row(0)
    return got, expected


def test_every_case_passes(real):
    cases = [json.loads(line) for line in real("conformance.jsonl").read_text().splitlines()]
    assert len(cases) == 147
    assert [(case["function"], *pair) for case in cases if not agree(*(pair := outcome(case)))] == []
