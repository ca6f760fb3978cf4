"""What vessels have said about themselves, so that each fix can carry its vessel's latest name and type."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import polars as pl

from wakeline.formats.nmea.reports import field
from wakeline.kernel import Array, kernel
from wakeline.state.keys import hash_rows
from wakeline.state.table import StateTable

STATIC_TYPES = (5, 19, 24)
MOST_VESSELS = 500_000
_NAME = 20
_SHIP_TYPE_BIT = {5: 232, 19: 263, 24: 40}
_NEEDED_CHARACTERS = 71
_MOST_PIECES = 256

# A name that starts with a zero byte, or a type of 0, is unknown.
_VESSEL = {"mmsi": np.dtype("<u4"), "ship_type": np.dtype("u1"), "name": np.dtype(("u1", _NAME))}
_RECORD = np.dtype(list(_VESSEL.items()))


@lru_cache(maxsize=2**16)
def read_static(payload: bytes) -> bytes | None:
    """A static report as a record, or None if it is damaged. Vessels repeat theirs every six minutes."""
    from pyais import decode
    from pyais.exceptions import AISBaseException

    try:
        message = decode(b"!AIVDM,1,1,,A,%b,0*00" % payload[:_NEEDED_CHARACTERS])
    except (AISBaseException, ValueError):
        return None
    if message.mmsi is None:
        return None
    name = (getattr(message, "shipname", None) or "").encode()
    # pyais gives one member of an enumeration for several codes, so the type is read from the bits.
    data = np.frombuffer(payload, np.uint8)
    ship_type = field(data, _SHIP_TYPE_BIT[message.msg_type], 8) if hasattr(message, "ship_type") else 0
    return int(message.mmsi).to_bytes(4, "little") + bytes([ship_type]) + name[:_NAME].ljust(_NAME, b"\0")


class Vessels:
    """`saved` is the state for a checkpoint. It is read after every batch, so changes are appended to it as text."""

    def __init__(self, saved: Sequence[str] = ()) -> None:
        self._table = StateTable(_VESSEL)
        self._tidy_at = 4096
        self.saved: tuple[str, ...] = ()
        if saved:
            self.describe(np.empty(0, np.int64), b"".join(map(b64decode, saved)), None)

    def describe(self, ids: Array, statics: bytes, fixes_before: Array | None) -> list[pl.Series]:
        """`name` and `ship_type` for fixes with these ids, given the static reports that came among them."""
        import pyarrow as pa

        news = np.frombuffer(statics, _RECORD)
        fixes_before = np.zeros(len(news), np.int64) if fixes_before is None else fixes_before
        everyone = pl.DataFrame({"mmsi": np.concatenate([ids, news["mmsi"]])})
        slots = self._table.slots(hash_rows(everyone, ["mmsi"]))
        names, types = np.empty((len(ids), _NAME), np.uint8), np.empty(len(ids), np.int64)
        changed = _describe(self._table.rows, slots, news, fixes_before, names, types)
        if changed.any():
            self.saved += (_encoded(news[changed]),)
        if len(self.saved) > _MOST_PIECES or len(self._table) > self._tidy_at:
            self._tidy()
        text = pa.array(names.view(f"S{_NAME}").ravel(), pa.binary(), mask=names[:, 0] == 0)
        return [pl.Series("name", text).cast(pl.String), pl.Series("ship_type", pa.array(types, mask=types == 0))]

    def _tidy(self) -> None:
        """Forget those that never described themselves, and the earliest if there are too many."""
        rows = self._table.rows
        described = (rows["name"][:, 0] != 0) | (rows["ship_type"] != 0)
        self._table.keep(described & (np.cumsum(described[::-1])[::-1] <= MOST_VESSELS))
        self._tidy_at = 2 * len(self._table) + 4096
        self.saved = (_encoded(self._table.rows.astype(_RECORD)),)


def _encoded(records: Array) -> str:
    return b64encode(records.tobytes()).decode()


@kernel
def _describe(vessels: Array, slots: Array, news: Array, fixes_before: Array, names: Array, types: Array) -> Array:
    """Fill `names` and `types`, applying each static report (`news`) after `fixes_before` fixes. Gives which changed.

    `slots` holds the fixes' vessels, and then those of the static reports.
    """
    changed = np.zeros(len(news), np.bool_)
    done = 0
    for item in range(len(news) + 1):
        until = fixes_before[item] if item < len(news) else len(types)
        for fix in range(done, until):
            vessel = vessels[slots[fix]]
            types[fix] = vessel.ship_type
            for letter in range(_NAME):
                names[fix, letter] = vessel.name[letter]
        done = until
        if item < len(news):
            vessel, told = vessels[slots[len(types) + item]], news[item]
            vessel.mmsi = told.mmsi
            if told.ship_type and told.ship_type != vessel.ship_type:
                vessel.ship_type, changed[item] = told.ship_type, True
            for letter in range(_NAME if told.name[0] else 0):
                changed[item] |= vessel.name[letter] != told.name[letter]
                vessel.name[letter] = told.name[letter]
    return changed
