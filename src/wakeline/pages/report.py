"""A result as one page that needs nothing else: a map, a timeline and the table."""

import json
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs

from wakeline.contracts import roles
from wakeline.contracts.sink import Destination
from wakeline.formats.writing import flat, json_lines
from wakeline.pages.page import map_page
from wakeline.pages.shapes import drawn, drawn_zones
from wakeline.units import SECOND

_MOST_ROWS, _MOST_CELLS, _LONGEST_TEXT = 50_000, 500_000, 120
_MOST_BARS = 160
_BAR_SECONDS = (1, 2, 5, 10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)
_TIMES = ("time", "start_time", "window_start")
_EXACT_IN_JAVASCRIPT = 2**53
_SHAPE_OF_A_TRACK = 4
"""Thinning takes at least one fix in this many, for as long as there are objects to leave out."""


@dataclass(frozen=True, repr=False)
class Plot:
    """A report page. A notebook shows it."""

    html: str

    def save(self, path: Path | str) -> None:
        Path(path).write_text(self.html, "utf-8")

    def _repr_html_(self) -> str:
        frame = 'title="wakeline" sandbox="allow-scripts" style="width:100%;height:760px;border:0;border-radius:8px"'
        return f'<iframe {frame} srcdoc="{escape(self.html)}"></iframe>'

    def __repr__(self) -> str:
        return "<A map, a timeline and a table. Show it in a notebook, or call .save('report.html').>"


def write_report(rows: pl.LazyFrame, path: Path, destination: Destination) -> None:
    schema, total = rows.collect_schema(), rows.select(pl.len()).collect().item()
    columns = _roles(schema, destination.on_site)
    most = max(1, min(_MOST_ROWS, _MOST_CELLS // max(1, len(schema))))
    shown, thinning = (rows.collect(), None) if total <= most else _thinned(rows, total, most, columns)
    data = {
        "title": path.stem,
        "total": total,
        "thinning": thinning,
        "roles": columns,
        "site": destination.on_site,
        "rows": _cells(shown),
        "columns": shown.columns,
        "timeline": _timeline(rows, columns["time"]) if "time" in columns else None,
        "zones": drawn_zones(outlines() for outlines in destination.outlines),
        "shapes": drawn(shown["geometry"]) if schema.get("geometry") == pl.Binary else None,
    }
    path.write_text(map_page(path.stem, "report.html", ["timeline.js", "table.js", "report.js"], data), "utf-8")


def _roles(schema: pl.Schema, on_site: bool) -> dict[str, str]:
    """The columns to draw by. `path` is there if the rows are fixes, and names what to join them by."""
    times = [name for name, kind in schema.items() if isinstance(kind, pl.Datetime)]
    numbers = [name for name, kind in schema.items() if kind.is_numeric()]
    found = {"time": next((name for name in _TIMES if name in times), None) or roles.find(times, "time")}
    for role in ("lon", "lat"):
        axis = roles.in_frame(role, on_site)
        journey = {f"start_{axis}", f"end_{axis}"} <= set(numbers)
        found |= {role: f"start_{axis}", f"end_{role}": f"end_{axis}"} if journey else {role: roles.find(numbers, axis)}
    events = {"zone", "event", "start_time", "window_start"} & set(schema)
    if all(found.values()) and not events:
        found["path"] = "id" if "track" in schema and "id" in schema else roles.find(schema, "id")
    return {role: name for role, name in found.items() if name}


def _thinned(rows: pl.LazyFrame, total: int, most: int, columns: dict[str, str]) -> tuple[pl.DataFrame, str]:
    """Fixes taken evenly from all rows would draw zigzags, so those are taken evenly along some objects' tracks."""
    every, how = -(-total // most), "evenly spaced"
    if "path" in columns:
        ids = pl.col(columns["path"])
        objects = rows.select(ids.unique().sort()).collect().to_series()
        stride = max(min(every, _SHAPE_OF_A_TRACK), -(-every // len(objects)))
        chosen = objects.gather_every(-(-every // stride))
        rows = rows.filter(ids.is_in(chosen.implode(), nulls_equal=True)).collect(engine="streaming").lazy()
        count = rows.select(pl.len()).collect().item()
        rows = rows.filter(pl.int_range(pl.len()).over(ids) % -(-count // most) == 0)
        how += f" along the tracks of {len(chosen):,} of the {len(objects):,} objects"
        every = -(-rows.select(pl.len()).collect().item() // most)
    return rows.gather_every(every).collect(engine="streaming"), how


def _cells(rows: pl.DataFrame) -> list[list[Any]]:
    cells = flat(rows).with_columns(
        cs.float().round(6), cs.string().str.replace(rf"(?s)^(.{{{_LONGEST_TEXT}}}).+", "$1…")
    )
    vast = [each.name for each in cells.select(cs.integer()) if (each.cast(float).abs() >= _EXACT_IN_JAVASCRIPT).any()]
    lines = json_lines(cells.cast(dict.fromkeys(vast, pl.String))).decode().split("\n")[:-1]
    return [list(json.loads(line).values()) for line in lines]


def _timeline(rows: pl.LazyFrame, column: str) -> dict[str, Any] | None:
    """The number of rows, of all rows, in each of some bars of a round length. Times are in milliseconds."""
    times = rows.select(time=pl.col(column).dt.epoch("us")).drop_nulls()
    first, last = times.select(first=pl.min("time"), last=pl.max("time")).collect().row(0)
    if first is None:
        return None
    least = (last - first) / SECOND / _MOST_BARS
    days = int(least // _BAR_SECONDS[-1]) + 1
    bar = next((each for each in _BAR_SECONDS if each >= least), days * _BAR_SECONDS[-1]) * SECOND
    counted = dict(times.group_by(pl.col("time") // bar).len().collect(engine="streaming").iter_rows())
    counts = [counted.get(place, 0) for place in range(first // bar, last // bar + 1)]
    return {"start": first // bar * bar // 1000, "bar": bar // 1000, "counts": counts}
