"""Which column is the id, the time, the longitude or the latitude, by the names that people give them."""

import re
from collections.abc import Iterable
from functools import lru_cache

from wakeline.errors import WakelineError, suggest

ROLES = ("id", "time", "lon", "lat")

_MOVERS = "vehicle vessel ship device tracker unit asset object aircraft train bus truck car taxi animal bird driver"

# Best first, and written as `plain` gives them. A bare `id` is late, since it is often a row number.
_USUAL = {
    "id": [
        *"mmsi icao24 individuallocalidentifier".split(),
        *(f"{mover}{suffix}" for suffix in ("id", "ref", "number", "no") for mover in _MOVERS.split()),
        *"trajectoryid trajid trackid userid taglocalidentifier imei vin icao ssvid uid id".split(),
        *_MOVERS.split(),
        *"entityid sensorid tagid hex imo callsign".split(),
    ],
    "time": """time endtime timestamp basedatetime datetime eventtime fixtime isotime timeutc utctime timestamputc
        datetimeutc utcdatetime positiontime gpstime devicetime recordedat recordedattime reportedat observedat
        unixtime unixtimestamp epoch epochtime ts tst t utc date""".split(),
    "lon": "lon longitude lng long locationlong locationlon londeg longitudedeg x easting".split(),
    "lat": "lat latitude locationlat latdeg latitudedeg y northing".split(),
}
# Failing those, a name with one of these words in it will do if it is the only one: `ship_longitude`, `Lat (deg)`.
_WORDS = {
    "id": {"mmsi", "icao24"},
    "time": {"time", "timestamp", "datetime"},
    "lon": {"lon", "longitude", "lng"},
    "lat": {"lat", "latitude"},
}
_DESCRIBED = {"id": "an id", "time": "a time", "lon": "a longitude", "lat": "a latitude"}
_MOST_NAMES_SHOWN = 30


def plain(name: str) -> str:
    """A name without its letter case, spacing or punctuation."""
    return re.sub(r"[\W_]+", "", name).lower()


def find(names: Iterable[str], role: str, named: str | None = None) -> str | None:
    """The column that plays `role`: the one `named` by the user, or else the one with the best of the usual names."""
    columns = tuple(name for name in names if not name.startswith("wl:"))
    if named is None:
        return _usual(columns, role)
    alike = [name for name in columns if plain(name) == plain(named)]
    if named not in columns and len(alike) != 1:
        raise WakelineError(f"{role}: there is no column '{named}'. {suggest(named, columns)}")
    return named if named in columns else alike[0]


def require(names: Iterable[str], role: str, named: str | None, where: str) -> str:
    """As `find`, for a column that the job cannot do without."""
    columns = [name for name in names if not name.startswith("wl:")]
    if found := find(columns, role, named):
        return found
    shown = ", ".join(columns[:_MOST_NAMES_SHOWN]) + (", …" if len(columns) > _MOST_NAMES_SHOWN else "")
    raise WakelineError(f"{where}: no column looks like {_DESCRIBED[role]} (found: {shown}). Name it with --{role}.")


@lru_cache(maxsize=256)
def _usual(columns: tuple[str, ...], role: str) -> str | None:
    if role == "id" and {"id", "track"} <= set(columns):
        return "id"  # wakeline's own output, which may carry the input's other ids along
    by_plain_name = {plain(name): name for name in reversed(columns)}
    for usual in _USUAL[role]:
        if usual in by_plain_name:
            return usual if usual in columns else by_plain_name[usual]
    worded = [name for name in columns if _WORDS[role] & _words(name)]
    return worded[0] if len(worded) == 1 else None


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z0-9]+|[A-Z0-9]+(?![a-z])", name)}
