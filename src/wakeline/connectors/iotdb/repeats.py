"""IoTDB keeps one row for each combination of tags and time. A further tag keeps different rows apart."""

from collections.abc import Collection

import numpy as np
import polars as pl

from wakeline.columns import attach, only, where
from wakeline.connectors.iotdb.connection import Connection
from wakeline.connectors.iotdb.server import FIRST_TICK
from wakeline.connectors.iotdb.table import REPEAT, Table, among, quoted
from wakeline.connectors.iotdb.values import Notices, repeated, stored_as
from wakeline.kernel import Array, view
from wakeline.state.keys import hash_rows

_BUCKETS = 1 << 20
_MOST_LISTED = 2000
_KEPT = f"rows have the tags and time of another, and are numbered in the tag '{REPEAT}'. `tags` can tell them apart"
_MERGED = "rows are the same as another in every column, and are stored once"


class Repeats:
    """Numbers each row by what the table already holds, so a replay finds its rows there and adds none.

    The table is asked only about a row that is no later than its device's newest. Devices share buckets for that
    time, which bounds the memory and at worst costs a needless question.
    """

    def __init__(self, connection: Connection, table: Table, names: Collection[str], notices: Notices) -> None:
        self._connection, self._table, self._notices = connection, table, notices
        self._tags = [name for name in table.having("TAG") if name in names]
        self._fields = [name for name in table.having("FIELD") if name in names]
        self._has_tag = REPEAT in table.columns
        newest = connection.query(f"SELECT CAST(max({quoted(table.time)}) AS INT64) FROM {table.name}").item()
        self._found_until = FIRST_TICK if newest is None else newest
        self._newest = np.full(_BUCKETS, self._found_until)

    def numbered(self, rows: pl.DataFrame, devices: Array) -> pl.DataFrame:
        """`rows` are as a tablet holds them, and sorted by `devices` and time."""
        times, buckets = view(rows[self._table.time]), devices & _BUCKETS - 1
        maybe_stored = times <= self._newest[buckets]
        np.maximum.at(self._newest, buckets, times)
        if not maybe_stored.any() and not repeated(devices, times).any():
            return rows
        ours = self._identities(rows).with_row_index("row")
        stored = self._stored(where(rows, maybe_stored), ours)
        distinct = ours.unique(["place", "content"], keep="last", maintain_order=True)
        found = distinct.join(stored.unique(["place", "content"]), ["place", "content"], "left", maintain_order="left")
        written_now = found["number"].is_not_null() & pl.Series(times[view(found["row"])] > self._found_until)
        self._notices.count(_MERGED, ours.height - distinct.height + written_now.sum())
        free = stored.group_by("place").agg(free=pl.col("number").max() + 1)
        new = pl.col("number").is_null()
        following = pl.col("free").fill_null(0) + new.cast(pl.Int64).cum_sum().over("place") - 1
        found = found.join(free, "place", "left", maintain_order="left").with_columns(
            new=new, number=pl.coalesce("number", following)
        )
        self._notices.count(_KEPT, (found["new"] & (found["number"] > 0)).sum())
        if not found["number"].max():
            return rows[found["row"]]
        if not self._has_tag:
            self._connection.query(f"ALTER TABLE {self._table.name} ADD COLUMN IF NOT EXISTS {REPEAT} STRING TAG")
            self._has_tag = True
        found = found.sort("number", maintain_order=True)
        return attach(rows[found["row"]], found["number"].replace(0, None).cast(pl.String).alias(REPEAT))

    def _identities(self, rows: pl.DataFrame) -> pl.DataFrame:
        place, content = hash_rows(rows, [*self._tags, self._table.time]), hash_rows(rows, self._fields)
        return pl.DataFrame({"place": place, "content": content})

    def _stored(self, rows: pl.DataFrame, ours: pl.DataFrame) -> pl.DataFrame:
        """The identities and numbers of the table's rows at these rows' places."""
        if not rows.height:
            return ours.clear().select("place", "content", number=pl.lit(0, pl.Int64))
        table, tick, times = self._table, self._connection.tick, rows[self._table.time]
        conditions = [f"{quoted(table.time)} BETWEEN {times.min()!r} AND {times.max()!r}"]
        conditions += [
            among(key, tick) for key in only(rows, [table.time, *self._tags]) if key.n_unique() <= _MOST_LISTED
        ]
        conditions += [f"{quoted(tag)} IS NULL" for tag in table.having("TAG") if tag not in (*self._tags, REPEAT)]
        names = [table.time, *self._tags, *self._fields]
        number = f"CAST(COALESCE({REPEAT}, '0') AS INT64)" if self._has_tag else "0"
        sql = f"SELECT {quoted(*names)}, {number} FROM {table.name} WHERE {' AND '.join(conditions)}"

        def at_our_places(page: pl.DataFrame) -> pl.DataFrame:
            as_sent = pl.DataFrame(stored_as(table.columns[name].kind, page[name], tick) for name in names)
            theirs = attach(self._identities(as_sent), page.to_series(-1).cast(pl.Int64).alias("number"))
            return theirs.join(ours, "place", "semi")

        return self._connection.query(sql, at_our_places)
