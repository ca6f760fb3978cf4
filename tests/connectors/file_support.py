"""Three fixes in their plainest form, and reading with an account of what was set aside."""

from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import wakeline as wl

CLEAN = (
    "mmsi,time,lon,lat,name,sog\n"
    "007,2024-06-13T12:00:00Z,11.25,55.5,Læsø,4\n"
    "7,2024-06-13T12:00:30Z,-0.5,51.25,Anna,4.5\n"
    "40e123,2024-06-13T13:05:00Z,12.0,56.0,Bo,\n"
)
ROWS = [
    ("007", datetime(2024, 6, 13, 12, 0, 0, tzinfo=UTC), 11.25, 55.5, "Læsø", 4.0),
    ("7", datetime(2024, 6, 13, 12, 0, 30, tzinfo=UTC), -0.5, 51.25, "Anna", 4.5),
    ("40e123", datetime(2024, 6, 13, 13, 5, 0, tzinfo=UTC), 12.0, 56.0, "Bo", None),
]
TABLE = pl.DataFrame(ROWS, schema=["mmsi", "time", "lon", "lat", "name", "sog"], orient="row")


def saved(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_with_rejects(path, **options):
    """The rows, and (position, reason, text) of those set aside."""
    with TemporaryDirectory() as folder:
        rows = wl.read(path, **options).collect(rejects=Path(folder, "rejects.parquet"))
        rejects = pl.read_parquet(Path(folder, "rejects.parquet"))
    return rows, sorted(rejects.select("position", "reason", "row").rows())
