"""Valid arguments for any MEOS function, and a run of them all. As a script it prints the run as JSON."""

import json
import re
import sys
from datetime import UTC, date, datetime, timedelta
from functools import cache
from itertools import product

import polars as pl

import wakeline as wl
from wakeline.contracts import failed_rows
from wakeline.meos import catalogue
from wakeline.meos.catalogue import INTEGERS, RECORDS
from wakeline.meos.columns import dtype_of

DAYS = ["2000-01-01", "2000-01-02", "2000-01-03"]
_SQUARE = "Polygon((0 0,0 2.5,2.5 2.5,2.5 0,0 0))"
_POINTS = ["Point(1 1)", "Point(2 2)", "Point(3 1)"]

# Each theme has three base values, and the set, span and temporal type that hold them.
THEMES = {
    "float": (["1", "2.5", "4"], "floatset", "floatspan", "tfloat"),
    "int": (["1", "2", "4"], "intset", "intspan", "tint"),
    "bigint": (["1", "2", "4"], "bigintset", "bigintspan", None),
    "date": (DAYS, "dateset", "datespan", None),
    "tstz": (DAYS, "tstzset", "tstzspan", None),
    "text": (["a", "b", "c"], "textset", None, "ttext"),
    "bool": (["t", "f", "t"], None, None, "tbool"),
    "point": (_POINTS, "geomset", None, "tgeompoint"),
    "mapped": ([f"SRID=3857;{point}" for point in _POINTS], "geomset", None, "tgeompoint"),
    "solid": (["Point(1 1 1)", "Point(2 2 2)", "Point(3 1 3)"], "geomset", None, "tgeompoint"),
    "shape": (_POINTS, "geomset", None, "tgeometry"),
    "globe": (_POINTS, "geogset", None, "tgeogpoint"),
    "region": (_POINTS, "geogset", None, "tgeography"),
    "npoint": (["NPoint(1,0.1)", "NPoint(1,0.2)", "NPoint(1,0.4)"], "npointset", None, "tnpoint"),
}
_SPATIAL = list(THEMES)[7:]
_SHAPES = [
    "Point(1 1)",
    _SQUARE,
    "Linestring(1 1,2 2)",
    "Linestring M(1 1 1,2 2 2)",
    "MultiPoint(1 1,2 2)",
    "Point(2 2)",
]
_NAMED = {
    **dict.fromkeys(["srid", "srid_to"], (4326, 3857)),
    **dict.fromkeys(["pipeline", "pipelinestr"], ("+proj=pipeline +step +proj=axisswap +order=2,1",)),
    **dict.fromkeys(["pos", "pos1", "from_", "distance_fraction"], (0.25,)),
    **dict.fromkeys(["pos2", "to"], (0.5,)),
    **dict.fromkeys(["lower_inc", "upper_inc"], (True,)),
    **dict.fromkeys(["months", "years", "option", "flags"], (0,)),
    "typmod": (-1,),
    "variant": (4,),
    "maxdd": (6,),
    "extent": (4096,),
    "endian": ("NDR",),
    "srs": (None,),
    "params": ("quad_segs=2",),
    "patt": ("T********",),
    "interp": ("step", "linear", "discrete"),
    "interp_str": ("Linear",),
    "name": ("&&",),
    "oper": ("eq_op",),
    "subtype": ("tsequence",),
    "geojson": ('{"type": "Point", "coordinates": [1, 2]}',),
}
_TYPES = [
    "intset",
    "int4",
    "intspan",
    "intspanset",
    "tint",
    "geomset",
    "tgeompoint",
    "tgeogpoint",
    "tgeometry",
    "tstzspanset",
]
_TEXTS = {
    "bool": "true",
    "pg_date": DAYS[0],
    "pg_timestamp": DAYS[0],
    "pg_timestamptz": DAYS[0],
    "pg_interval": "1 day",
    "tempsubtype": "Sequence",
    "npoint": "NPoint(1,0.1)",
    "nsegment": "NSegment(1,0.1,0.4)",
    "tbox": "TBOXFLOAT XT([1,2],[2000-01-01,2000-01-02])",
    "stbox": "STBOX X((1,1),(2,2))",
    **dict.fromkeys(["geo", "geom", "geog"], "Point(1 1)"),
}


@cache
def made(function, *arguments):
    call = getattr(wl.meos, function)(*arguments)
    return pl.select(pl.when(wl.meos.failure(call).is_null()).then(call)).item()


def text_of(type, theme=None, form="[{}]", count=3):
    theme = theme or next(name for name, (_, *types) in THEMES.items() if {type, type[:-3]} & set(types))
    values = THEMES[theme][0][:count]
    if "span" in type:
        return ("{{[{}, {}]}}" if type.endswith("set") else "[{}, {}]").format(values[0], values[-1])
    if type.endswith("set"):
        return "{" + ", ".join(f'"{value}"' if "(" in value else value for value in values) + "}"
    instants = [f"{value}@{day}" for value, day in zip(values, DAYS, strict=False)]
    return form.format(", ".join(instants)) if form else instants[0]


def _held(value, theme):
    """Sets, spans and temporal values: of the theme's type if the function takes that, else of one it takes."""
    place = {"Set": 1, "Span": 2, "SpanSet": 2, "Temporal": 3}[value.kind]
    for name in (theme, "float", "tstz", *THEMES):
        type = THEMES[name][place] and THEMES[name][place] + "set" * (value.kind == "SpanSet")
        if type and type in (value.types or [type]):
            forms = {"TInstant": [""], "TSequence": ["[{}]"], "Temporal": ["[{}]", "", "{{[{}]}}"]}
            wkb = [made(f"{type}_in", text_of(type, name, form)) for form in forms.get(value.declared, [""])]
            wkb.append(made(f"{type}_in", text_of(type, name, count=2)) if value.declared == value.kind else wkb[0])
            if value.kind == "Span" and not value.types:
                wkb.append(made("tstzspan_in", text_of("tstzspan")))
            return [None] * (value.name == "zspan") + wkb
    raise AssertionError(value)


def _encoded(function, theme):
    """The argument of a function that reads text or WKB."""
    type, _, form = function.name.partition("_from_")
    type = type.removesuffix("_in")
    if "wkb" in form:
        (wkb, *_) = choices(function, function.returned, theme)
        return [wkb.hex() if "hex" in form and wkb else wkb]
    if form == "mfjson":
        return [made("temporal_as_mfjson", made(f"{type}_in", text_of(type)), False, 0, 6, None)]
    return [_TEXTS[type] if type in _TEXTS else "a" if type == "text" else text_of(type)]


def choices(function, value, theme):
    kind, later = value.kind, value.name in ("upper", "xmax", "ymax", "zmax")
    if value.name in _NAMED:
        return _NAMED[value.name]
    if kind in ("char", "bytes") and re.search("_in$|_from_", function.name):
        return _encoded(function, theme)
    if kind in ("Set", "Span", "SpanSet", "Temporal"):
        return _held(value, theme)
    if kind == "SkipList":
        step = {"tavg": "tnumber_tavg", "tcentroid": "tpoint_tcentroid", "tagg": "tfloat_tmax"}
        name = step.get(function.name.split("_")[1])
        type = "tgeompoint" if name == "tpoint_tcentroid" else "tfloat"
        return [None if value.optional else made(f"{name}_transfn", None, made(f"{type}_in", text_of(type)))]
    if kind == "GSERIALIZED":
        prefix, parser = "SRID=3857;" * (theme == "mapped"), "geog_in" if theme in ("globe", "region") else "geom_in"
        return [made(parser, prefix + shape, -1) for shape in (["Point(1 1 1)"] if theme == "solid" else _SHAPES)]
    if kind == "STBox":
        corners = "ZT(((1,1,1),(2,2,2))" if theme == "solid" else "XT(((1,1),(2,2))"
        prefix = {"mapped": "SRID=3857;", "globe": "GEOD", "region": "GEOD"}.get(theme, "")
        return [made("stbox_in", f"{prefix}STBOX {corners},[2000-01-01,2000-01-02])")]
    if kind == "Npoint":
        return [made("npoint_in", text) for text in ("NPoint(1,0.1)", "NPoint(2,0.5)")]
    if kind in ("TBox", "Nsegment"):
        return [made(f"{kind.lower()}_in", _TEXTS[kind.lower()].replace("FLOAT", "INT" if theme == "int" else "FLOAT"))]
    if kind in RECORDS:
        return [{name: 0 if type == "int" else 1.0 + ("max" in name) for name, type in RECORDS[kind].items()}]
    times = tuple(datetime(2000, 1, day + later, tzinfo=UTC) for day in (1, 2, 9))
    return {
        **dict.fromkeys(INTEGERS, (1 + later, 2, 9)),
        **dict.fromkeys(["TimestampTz", "Timestamp"], times),
        **dict.fromkeys(["char", "text"], ("a", "z")),
        "double": (1.0 + later, 9.0),
        "bool": (True, False),
        "DateADT": (date(2000, 1, 1 + later), date(2000, 1, 9)),
        "Interval": (timedelta(days=1),),
        "meosType": _TYPES,
    }[kind]


def attempts(function):
    """Lists of arguments to try, the likelier first."""
    words = set(function.name.split("_"))
    is_spatial = any(v.kind in ("GSERIALIZED", "STBox") or "tgeompoint" in v.types for v in function.inputs)
    named = [theme for theme in THEMES if any(re.match(f"t?{theme}", word) for word in words)]
    options = []
    for theme in dict.fromkeys([*named, *(_SPATIAL if is_spatial else THEMES)]):
        options.append([[[one] if v.many else one for one in choices(function, v, theme)] for v in function.inputs])
        yield [first for first, *_ in options[-1]]
    for each in options:
        yield from product(*each)


def run(function, arguments):
    """The result and the failure of two equal rows. Only the last argument is a column, so the rest are shared."""
    *constants, last = arguments or [None]
    row = pl.DataFrame([pl.Series("last", [last] * 2, dtype_of(function.inputs[-1]) if arguments else None)])
    call = getattr(wl.meos, function.name)(*([*constants, pl.col("last")] if arguments else []))
    with failed_rows.counted() as reasons:
        results = row.with_columns(result=call)["result"].to_list()
    return results, next(iter(reasons), None)


def outcome(name):
    """The first valid call gives "ran". If there is none, this is the first failure."""
    function, failures = catalogue.function(name), []
    for arguments in attempts(function):
        (first, second), why = run(function, arguments)
        if why and "crashed" in why:
            return why
        if first is not None:
            return "ran" if first == second else f"{name}: equal rows gave {first} and {second}"
        failures += [why] if why else []
    return failures[0] if failures else f"{name}: always null"


def needs_network(name):
    return bool(re.search("npoint|nsegment|route|_ways", name))


if __name__ == "__main__":
    json.dump({name: outcome(name) for name in sys.argv[1:]}, sys.stdout)
