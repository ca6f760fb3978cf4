"""Tells a format from a file's extension, or from the first bytes of a file, an answer or a feed."""

import re
from collections.abc import Container

EXTENSIONS = {
    extension: format
    for format, extensions in {
        "parquet": "parquet pq parq geoparquet",
        "csv": "csv tsv tab psv geocsv",
        "json": "json jsonl ndjson geojson geojsonl geojsons",
        "gpx": "gpx",
        "excel": "xlsx xlsm xlsb xls ods",
        "nmea": "nmea nm4 ais",
        "gtfs": "pb",
        "": "txt log dat",
    }.items()
    for extension in extensions.split()
}
"""An empty format is told from the first bytes."""

# A feed may be joined in the middle of a line, so JSON and NMEA are also known by how their first line ends.
_SIGNS = {
    "parquet": rb"\APAR1",
    "excel": rb"\A\xd0\xcf\x11\xe0|\APK\x03\x04",
    "gtfs": rb"(?s)\A\n.\n.[12]\.?0?[\x10\x18]",
    "gpx": rb"(?s)\A\W*<.*<gpx\b",
    "json": rb'\A[^\w"]*?(?:\{\s*["}]|\[\s*[{\]])|\A(?:[^\r\n]*[\d\s"\]}el])?\}\s*?(?:[\r\n]|\Z)',
    "nmea": rb"[!$][A-Z-]{2}VD[MO],\d|\A(?:[^\r\n]*,)?\d?\*[\dA-Fa-f]{2}\b|\A[^\r\n]*\*[\dA-Fa-f]{2}(?:[\r\n\\]|\Z)",
}


def format_of(head: bytes, among: Container[str] = _SIGNS) -> str:
    """The first of the formats `among` that the bytes look like, or else `csv`."""
    head = head.replace(b"\0", b"")  # as in UTF-16
    return next((format for format, sign in _SIGNS.items() if format in among and re.search(sign, head)), "csv")
