"""Between a record as a kernel sees it, and its logical fields as a checkpoint holds them."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np
import polars as pl

from wakeline.columns import conformed, only
from wakeline.kernel import Array
from wakeline.state.rows import RowStore

_FEW_ROWS = 1024


class Fields:
    """A field's type is NumPy's, or a Polars schema.

    For a schema, the record holds the number of a row in `stores[field]`, or -1, and a checkpoint holds that row as a
    struct. `scratch` fields come first in the record, and are not stored.
    """

    def __init__(self, stored: Mapping[str, Any], scratch: Mapping[str, Any]) -> None:
        self._stored = list(stored)
        self.stores = {name: RowStore(kind) for name, kind in stored.items() if isinstance(kind, pl.Schema)}
        self.types = {**scratch, **stored} | dict.fromkeys(self.stores, "i8")
        self._limits = dict.fromkeys(self.stores, _FEW_ROWS)

    def numbered(self, field: str, rows: pl.DataFrame) -> Array | int:
        """Store the field's columns of these rows, and give their numbers."""
        store = self.stores[field]
        return store.add(only(rows, store.schema.names())) + np.arange(rows.height) if store.schema else -1

    def columns(self, records: Array) -> list[pl.Series]:
        columns = [pl.Series(name, records[name].copy()) for name in self._stored if name not in self.stores]
        for name, store in self.stores.items():
            if store.schema:
                rows, present = store.take(records[name]).to_struct(name), records[name] >= 0
                columns.append(rows if present.all() else rows.zip_with(pl.Series(present), rows.clear(1)))
        return columns

    def fill(self, records: Array, places: Array, table: pl.DataFrame) -> None:
        """The reverse of `columns`. A field that the table lacks is left as it is."""
        for column in (table[name] for name in self._stored if name in table):
            if column.name in self.stores:
                rows = conformed(column.struct.unnest(), self.stores[column.name].schema)
                records[column.name][places] = np.where(column.is_null(), -1, self.numbered(column.name, rows))
            else:
                records[column.name][places] = column.to_numpy()

    def compact(self, records: Array, in_use: Callable[[], Iterable[Any]], keys: int) -> None:
        """Now and then, free the rows that no record refers to. `in_use` gives indexes into `records`."""
        for name, store in self.stores.items():
            if len(store) <= self._limits[name]:
                continue
            numbers, wanted = records[name], np.zeros(len(store) + 1, np.bool_)
            for places in in_use():
                wanted[numbers[places]] = True
            if 2 * np.count_nonzero(wanted) < len(store):
                renumbered = wanted.cumsum(dtype=np.int32 if len(wanted) < 2**31 else np.int64)
                renumbered[-1] = 0
                for places in in_use():
                    numbers[places] = renumbered[numbers[places]] - 1
                store.keep(wanted)
            self._limits[name] = 2 * len(store) + keys + _FEW_ROWS
