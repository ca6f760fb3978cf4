"""GPX, turned into CSV and then read as that."""

import io

import polars as pl

from wakeline.errors import WakelineError, first_line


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
