"""Every public function of MEOS: its tier, and how its C signature reads as arguments and a result.

The names and tiers in `functions.csv` are MobilityFlink's (commit 9f200c1). Nothing here loads the library.
"""

import csv
import re
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from wakeline.meos.value_types import CODES, named_types

TABLE = Path(__file__).with_name("functions.csv")

TIERS = {
    "stateless": "with_columns and filter",
    "io-meta": "with_columns and filter",
    "bounded-state": "a running fold, or on one row's value",
    "windowed": "a window's agg, or on trajectories",
    "cross-stream": "an expression over both sides of an interval join",
    "sequence-only": "an expression over a finished window or trip",
    "ambiguous": "any expression",
}
"""Where a stream usually has the arguments of each tier's functions at hand."""

INTEGERS = {"int": "int32", **{name: name for name in ("int16", "int64", "uint8", "uint32", "uint64")}}
"""C's integer types, and NumPy's names for them."""
ENUMS = ("interpType", "meosType", "meosOper", "tempSubtype")
_CORNERS = dict.fromkeys(["xmin", "ymin", "zmin", "xmax", "ymax", "zmax"], "double")
RECORDS = {
    "Nsegment": {"rid": "int64", "pos1": "double", "pos2": "double"},
    "BOX3D": _CORNERS | {"srid": "int"},
    "GBOX": _CORNERS | {"mmin": "double", "mmax": "double", "flags": "int"},
    "AFFINE": dict.fromkeys([*(f"{letter}fac" for letter in "abcdefghi"), "xoff", "yoff", "zoff"], "double"),
    "Match": {"i": "int", "j": "int"},
}
"""The structures that have no WKB. They are Polars structs."""

_NUMBERS = frozenset({*INTEGERS, *ENUMS, "bool", "double", "size_t", "TimestampTz", "Timestamp", "DateADT"})
_SUBTYPES = {"TInstant": "Temporal", "TSequence": "Temporal", "TSequenceSet": "Temporal"}
_NOT_OFFERED = {
    "meos_": "it sets up or reads the state of the process, which wakeline's workers look after",
    "rtree_": "the index lives in one process's memory and has no serial form. Use spatial_join",
}
_PREDICATE = re.compile(r"(ever|always|[ea](contains|covers|disjoint|dwithin|intersects|touches))_|geo_equals")
# What a signature does not say: these return an array, and no count of it.
_LENGTHS = {
    r"\w+set_values|set_spans": "set_num_values",
    r"spanset_(spans|spanarr)": "spanset_num_spans",
    r"\w+arr_round|geo_cluster_kmeans": "len",
}
# The wrappers do not mark these as optional, though the library takes null for them.
_OPTIONAL = {"tpointseq_make_coords": "zcoords", "tpoint_at_geom": "zspan", "tpoint_minus_geom": "zspan"}
_OPTIONAL |= {"tgeo_scale": "sorigin", "geo_as_ewkb": "endian", "geo_as_hexewkb": "endian"}


class Entry(NamedTuple):
    """A line of `functions.csv`."""

    function: str
    tier: str
    returns: str
    parameters: str


@dataclass(frozen=True)
class Value:
    """A parameter or result. An `input` comes from the user, and the other roles are filled in or read out."""

    name: str
    declared: str
    pointers: int
    role: Literal["input", "length", "output", "count"] = "input"
    many: bool = False
    optional: bool = False
    folded: bool = False
    """An aggregate's next value. A list of them will do too."""
    types: tuple[str, ...] = ()

    @property
    def kind(self) -> str:
        return "bytes" if self.declared == "uint8" and self.pointers else _SUBTYPES.get(self.declared, self.declared)

    @property
    def is_pointer(self) -> bool:
        return self.kind not in _NUMBERS

    @property
    def description(self) -> str:
        """What it is, in the words of MEOS's manual."""
        plain = {"GSERIALIZED": "geometry", "char": "text", "double": "float", "DateADT": "date", "SkipList": "state"}
        one = " | ".join(self.types) or plain.get(self.kind, self.kind if self.kind == "bytes" else self.declared)
        return f"list[{one}]" if self.many else one


@dataclass(frozen=True)
class Function:
    name: str
    tier: str
    parameters: tuple[Value, ...]
    """As in C."""
    returned: Value
    borrowed: bool
    """The library keeps what is returned, so it must not be freed."""
    length_from: str | None
    """The function of the first argument that gives the length of the array returned."""

    @cached_property
    def inputs(self) -> list[Value]:
        return [value for value in self.parameters if value.role == "input"]

    @property
    def outputs(self) -> list[Value]:
        return [value for value in self.parameters if value.role == "output"]

    @property
    def tells_success(self) -> bool:
        """What is returned only says whether the output parameters were filled."""
        return self.returned.kind == "bool" and bool(self.outputs)

    @cached_property
    def results(self) -> list[Value]:
        """Several make a struct."""
        if self.is_predicate:
            return [replace(self.returned, declared="bool")]
        return self.outputs if self.tells_success else [self.returned, *self.outputs]

    @cached_property
    def is_predicate(self) -> bool:
        """It returns 1, 0, or -1 for unknown."""
        return self.returned.kind == "int" and bool(_PREDICATE.match(self.name))

    def __str__(self) -> str:
        inputs = ", ".join(f"{value.name}: {value.description}{' | None' * value.optional}" for value in self.inputs)
        fields = ", ".join(f"{value.name}: {value.description}" for value in self.results)
        return f"{self.name}({inputs}) -> {f'{{{fields}}}' if len(self.results) > 1 else self.results[0].description}"


@cache
def entries() -> dict[str, Entry]:
    with TABLE.open(encoding="utf-8", newline="") as file:
        return {row[0]: Entry(*row) for row in list(csv.reader(file))[1:]}


def why_not(name: str) -> str | None:
    """The reason that a public function is not offered."""
    return next((reason for prefix, reason in _NOT_OFFERED.items() if name.startswith(prefix)), None)


def offered() -> list[str]:
    return [name for name in entries() if not why_not(name)]


@cache
def function(name: str) -> Function:
    entry = entries()[name]
    parameters = _with_roles([_declared(*text.split()) for text in entry.parameters.split("; ") if text])
    parameters = _with_types(name, parameters)
    parameters = [replace(value, optional=True) if value.name == _OPTIONAL.get(name) else value for value in parameters]
    if name.endswith("_transfn"):
        state, following = parameters[:2]
        parameters[:2] = replace(state, optional=True), replace(following, optional=True, folded=True)

    length_from = next((length for names, length in _LENGTHS.items() if re.fullmatch(names, name)), None)
    returned = _declared(entry.returns.removeprefix("const "), "value")
    if length_from or any(value.role == "count" and value.declared == "int" for value in parameters):
        returned = replace(returned, many=returned.pointers > 0)
        parameters = [
            replace(value, many=value.pointers > 1 + value.is_pointer) if value.role == "output" else value
            for value in parameters
        ]
    return Function(name, entry.tier, tuple(parameters), returned, entry.returns.startswith("const "), length_from)


def _declared(c_type: str, name: str) -> Value:
    return Value(name.rstrip("?"), c_type.rstrip("*"), c_type.count("*"), optional=name.endswith("?"))


def _with_roles(parameters: list[Value]) -> list[Value]:
    """Pointers before a length are arrays. Any other pointer to a number or to a pointer is filled by the call."""
    lengths = (
        place
        for place, value in enumerate(parameters)
        if not value.pointers and (value.name in ("count", "ngeoms") or value.declared == "size_t")
    )
    length = next(lengths, -1)

    def with_role(place: int, value: Value) -> Value:
        if place <= length:
            return replace(value, role="length") if place == length else replace(value, many=value.kind != "bytes")
        if value.pointers <= value.is_pointer:
            return value
        is_count = value.declared == "size_t" or value.name in ("count", "newcount", "num_clusters")
        return replace(value, role="count" if is_count else "output")

    return [with_role(place, value) for place, value in enumerate(parameters)]


def _with_types(name: str, parameters: list[Value]) -> list[Value]:
    for kind in CODES:
        places = [place for place, value in enumerate(parameters) if value.kind == kind and value.role == "input"]
        for place, types in zip(places, named_types(name, kind, len(places)), strict=True):
            parameters[place] = replace(parameters[place], types=types)
    return parameters
