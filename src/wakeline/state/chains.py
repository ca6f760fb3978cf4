"""Any number of records for each track, such as the zones that it is in."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from wakeline.columns import KEY
from wakeline.kernel import Array, borrowing, borrowing_inlined
from wakeline.state.rows import RowStore
from wakeline.state.table import StateTable

_LINKS = {"owner": "i8", "next": "i8"}


class Chains:
    """Each of `tracks` has a chain of `records`: from its `head`, by `next`, until -1.

    A kernel takes `records[used]` for a new one and calls `link`. To drop one, it sets its `owner` to -1, and then
    calls `unlink`.
    """

    def __init__(self, fields: Mapping[str, Any], track_fields: Mapping[str, Any] | None = None) -> None:
        self.tracks = StateTable({"head": "i8", **(track_fields or {})}, head=-1)
        self.records: Array = np.zeros(0, np.dtype(list({**_LINKS, **fields}.items()), align=True))
        self.used = 0

    @property
    def live(self) -> Array:
        """The numbers of the records in use."""
        return np.flatnonzero(self.records["owner"][: self.used] >= 0)

    def reserve(self, room: int) -> None:
        """Make room for new records. The others may get new numbers."""
        if self.used + room > len(self.records):
            self._fill(self.records.take(self.live), room)

    def keep(self, wanted: Array) -> None:
        """Drop the tracks for which `wanted` is false, and their records."""
        records = self.records.take(self.live)
        records = records[wanted[records["owner"]]]
        records["owner"] = (np.cumsum(wanted) - 1)[records["owner"]]
        self.tracks.keep(wanted)
        self._fill(records, 0)

    def compact(self, store: RowStore, field: str) -> None:
        """Now and then, free the rows of a store that no record's `field` refers to."""
        if len(store) > 2 * self.used + 1024:
            live = self.live
            numbers = self.records[field][live]
            store.compact(numbers)
            self.records[field][live] = numbers

    def snapshot(self) -> pl.DataFrame:
        """The `live` records, each with its KEY and `track`."""
        records = self.records.take(self.live)
        owners = {
            KEY: self.tracks.keys[records["owner"]],
            "track": self.tracks.parts[records["owner"]].astype(np.int32),
        }
        return pl.DataFrame(owners | {name: records[name].copy() for name in self._fields})

    def restore(self, table: pl.DataFrame) -> None:
        """Numbers follow the table's rows. Fields that it lacks are zero."""
        records = np.zeros(table.height, self.records.dtype)
        for name in set(self._fields) & set(table.columns):
            records[name] = table[name].to_numpy()
        records["owner"] = self.tracks.slots(table[KEY], table["track"])
        self._fill(records, 0)

    @property
    def _fields(self) -> list[str]:
        return [name for name in self.records.dtype.names or () if name not in _LINKS]

    def _fill(self, records: Array, room: int) -> None:
        self.records, self.used = np.zeros(2 * (len(records) + room), records.dtype), len(records)
        self.records[: self.used] = records
        _relink(self.tracks.rows, self.records, self.used)


@borrowing_inlined
def link(tracks: Array, slot: int, records: Array, number: int) -> None:
    record, track = records[np.uint64(number)], tracks[np.uint64(slot)]
    record.owner, record.next, track.head = slot, track.head, number


@borrowing_inlined
def unlink(track: Any, records: Array) -> None:
    """Take the dropped records out of a track's chain."""
    previous, at = -1, np.int64(track.head)
    while at >= 0:
        record = records[np.uint64(at)]
        if record.owner >= 0:
            previous = at  # type: ignore[assignment]
        elif previous < 0:
            track.head = record.next
        else:
            records[np.uint64(previous)].next = record.next
        at = record.next


@borrowing
def _relink(tracks: Array, records: Array, count: int) -> None:
    for number in range(count):
        tracks[records[number].owner].head = -1
    for number in range(count):
        link(tracks, records[number].owner, records, number)
