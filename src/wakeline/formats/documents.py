"""Formats that are one document rather than rows. Each is turned into CSV or JSON Lines, and then read as that."""

import io
import json
import re
import zipfile
from collections.abc import Iterator
from typing import Any

import polars as pl

from wakeline import roles
from wakeline.errors import WakelineError, first_line, suggest
from wakeline.formats.coordinates import transformer
from wakeline.formats.json_lines import compact

LARGEST_WORKBOOK = 2**30
MOST_CELLS = 30_000_000

_GEOJSON = re.compile(rb'"type"\s*:\s*"(?:Feature|FeatureCollection|MovingPoint)"')
_GEOJSON_TYPES = ("Feature", "FeatureCollection", "MovingPoint")
_CRS_NAME = re.compile(r"EPSG\W+(?:0/)?(\d+)")
_WRAPPER = re.compile(rb'"\s*:\s*\[\s*\{')
_BETWEEN_VALUES = re.compile(r"[\s,\x1e]*")
_TIMES_OF_A_LINE = ("datetimes", "coordTimes", "times")


def is_json_document(head: bytes) -> bool:
    """Whether a file with this start is an array, GeoJSON or a wrapper, not JSON Lines."""
    lines = [line.strip() for line in head.lstrip().split(b"\n", 50)[:50] if line.strip()]
    if not lines or _GEOJSON.search(b"".join(lines[:3])[:10_000]):
        return bool(lines)
    if re.match(rb"\[\s*(\{|\]|$)", lines[0]) or lines[0] == b"{":
        return True
    objects = sum(line.startswith(b"{") and line.endswith(b"}") for line in lines[:2])
    return bool(_WRAPPER.search(lines[0])) and (len(lines) == 1 or not objects)


def json_as_lines(data: bytes) -> bytes:
    """An array of rows, an object around one, GeoJSON points or OGC Moving Features, as a line for each row."""
    try:
        return b"".join([compact(row) + b"\n" for value in _values(data.decode()) for row in _rows(value)])
    except json.JSONDecodeError as error:
        raise WakelineError(f"the JSON is broken at line {error.lineno}: {error.msg}. Mend it there.") from error
    except RecursionError as error:
        raise WakelineError("the JSON is nested too deeply. Give an array of flat objects.") from error


def _values(text: str) -> Iterator[Any]:
    """The values at the top, those of an array one at a time, so that they are never all in memory."""
    decoder, at, in_array, line_each = json.JSONDecoder(), 0, False, False
    while (at := _BETWEEN_VALUES.match(text, at).end()) < len(text) or in_array:  # type: ignore[union-attr]
        if text.startswith("]" if in_array else "[", at):
            at, in_array = at + 1, not in_array
            continue
        start = at
        try:
            value, at = decoder.raw_decode(text, start)
        except json.JSONDecodeError:
            if not line_each:
                raise
            at = text.find("\n", start) + 1 or len(text)
            value = text[start:at]  # not an object, so it is set aside
        else:
            line_each = not in_array and text.find("\n", start, at) < 0
        yield from [value] if in_array else _unwrapped(value)


def _unwrapped(value: Any) -> list[Any]:
    """The rows of `{"data": [...]}`, whatever the key. An id in the outer object is copied to each row."""
    if not isinstance(value, dict) or value.get("type") in _GEOJSON_TYPES or roles.find(value, "lon"):
        return [value]
    lists = [inner for inner in value.values() if isinstance(inner, list) and inner and isinstance(inner[0], dict)]
    if len(lists) != 1:
        return [value]
    name = roles.find(value, "id")
    shared = {name: value[name]} if name and isinstance(value[name], str | int) else {}
    return [shared | row if isinstance(row, dict) else row for row in lists[0]]


def _rows(value: Any) -> Iterator[Any]:
    kind = value.get("type") if isinstance(value, dict) else None
    if kind == "FeatureCollection" and isinstance(value.get("features"), list):
        named = _CRS_NAME.search(json.dumps(value.get("crs")))
        for number, feature in enumerate(value["features"]):
            yield from _fixes(feature, named and f"EPSG:{named[1]}", number)
    elif kind in ("Feature", "MovingPoint"):
        yield from _fixes(value if kind == "Feature" else {"temporalGeometry": value}, None, None)
    else:
        yield value


def _fixes(feature: dict[str, Any], crs: str | None, number: int | None) -> Iterator[Any]:
    """A point is one row. A moving point, or a line with times, is a row for each vertex."""
    rows: list[Any]
    try:
        properties = dict(feature.get("properties") or {})
        geometry = feature.get("temporalGeometry") or feature.get("geometry") or {}
        times = geometry.get("datetimes") or next(
            (properties.pop(k) for k in _TIMES_OF_A_LINE if k in properties), None
        )
        if times is None:
            point = geometry.get("type") == "Point" and geometry.get("coordinates")
            shape = {} if point or not geometry else {"geometry": json.dumps(geometry)}
            if feature.get("id") is not None and not roles.find(properties, "id"):
                properties["feature_id"] = str(feature["id"])
            rows = [properties | shape | (_place(point, crs) if point else {})]
        else:
            rows = list(_vertices(feature, properties, times, geometry["coordinates"], crs, number))
    except (AttributeError, KeyError, TypeError, ValueError):
        rows = [json.dumps(feature)]  # not an object, so it is set aside
    yield from rows


def _vertices(
    feature: dict[str, Any],
    properties: dict[str, Any],
    times: list[Any],
    places: Any,
    crs: str | None,
    number: int | None,
) -> Iterator[dict[str, Any]]:
    varying = {
        name: dict(zip(times, values, strict=False)) for name, values in properties.items() if isinstance(values, list)
    }
    for group in feature.get("temporalProperties") or []:
        measures = {name: measure["values"] for name, measure in group.items() if name != "datetimes"}
        varying |= {name: dict(zip(group["datetimes"], values, strict=False)) for name, values in measures.items()}
    name = feature.get("id", number)
    for time, place in zip(times, places, strict=True):
        fix = ({} if name is None else {"id": name}) | properties | {"time": time} | _place(place, crs)
        yield fix | {measure: values.get(time) for measure, values in varying.items()}


def _place(point: list[float], crs: str | None) -> dict[str, float]:
    lon, lat = point[:2]
    if crs and crs != "EPSG:4326":
        lon, lat = transformer(crs).transform(lon, lat)
    return {"lon": lon, "lat": lat}


def gpx_as_csv(data: bytes) -> bytes:
    """The points of its tracks, with their own fields and those of their extensions; or else its waypoints."""
    from xml.etree import ElementTree

    points: dict[str, list[dict[str, str | None]]] = {"trkpt": [], "rtept": [], "wpt": []}
    named = 0
    try:
        for _, element in ElementTree.iterparse(io.BytesIO(data)):
            tag = element.tag.rpartition("}")[2]
            if tag in points:
                fields = {inner.tag.rpartition("}")[2]: inner.text for inner in element.iter() if not len(inner)}
                fields.pop(tag, None)
                points[tag].append({"time": None, "lon": element.get("lon"), "lat": element.get("lat"), **fields})
                element.clear()
            elif tag == "trk":
                for point in points["trkpt"][named:]:
                    point["track_name"] = element.findtext("{*}name")
                named = len(points["trkpt"])
                element.clear()
    except ElementTree.ParseError as error:
        raise WakelineError(f"the GPX is broken: {first_line(error)}. Mend it there.") from error
    rows = next(filter(None, points.values()), [])
    names = dict.fromkeys(["time", "lon", "lat", *(name for row in rows for name in row)], pl.String)
    return pl.DataFrame(rows, schema=names).write_csv().encode()


def excel_as_csv(data: bytes, sheet: str | None) -> bytes:
    """The named sheet, or else the one with the most rows."""
    import fastexcel

    _refuse_vast_sheets(data)
    try:
        book = fastexcel.read_excel(data)
        if sheet is not None and sheet not in book.sheet_names:
            raise WakelineError(f"there is no sheet '{sheet}'. {suggest(sheet, book.sheet_names)}")
        sheets = (
            book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            for name in ([sheet] if sheet else book.sheet_names)
        )
        cells = max(sheets, key=lambda loaded: loaded.height).to_polars()
    except fastexcel.FastExcelError as error:
        raise WakelineError(f"cannot read it as a workbook: {first_line(error)}. Save it again as .xlsx.") from error
    cells = cells.select(pl.all().str.replace(r"^1899-12-3[01] (\d\d:)", "${1}"))  # a time with no date
    return cells.write_csv(include_header=False).encode() if cells.width else b""


def _refuse_vast_sheets(data: bytes) -> None:
    """A sheet is loaded as a full grid, so one stray cell far away would take all the memory there is."""
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > LARGEST_WORKBOOK:
            raise WakelineError(f"the workbook unpacks to over {LARGEST_WORKBOOK >> 20} MiB. Save the sheet as CSV.")
        for name in archive.namelist():
            sheet = archive.read(name) if name.startswith("xl/worksheets/") else b""
            letters = max(
                set(re.findall(rb'c r="([A-Z]{1,3})', sheet)), key=lambda each: (len(each), each), default=b""
            )
            width = sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))
            height = max(map(int, re.findall(rb'row r="(\d{1,9})', sheet)), default=0)
            if width * height > MOST_CELLS:
                raise WakelineError(
                    f"a sheet reaches column {letters.decode()} and row {height:,}, and the limit is"
                    f" {MOST_CELLS:,} cells. Delete stray cells, or save the sheet as CSV."
                )
