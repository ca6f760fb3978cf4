"""Zones that a second stream adds, redraws and removes, each from its row's event time."""

import json
from collections.abc import Iterator

import numpy as np
import polars as pl
import shapely

from wakeline.columns import ORDER, TIME, require, stack, visible
from wakeline.contracts.operator import Rejects, Task
from wakeline.errors import WakelineError
from wakeline.geometry.parsing import parse_shapes
from wakeline.geometry.zones import Zones
from wakeline.kernel import Array, view
from wakeline.operators.zones.layer import Layer, ZoneOptions
from wakeline.state.keys import hash_rows
from wakeline.state.values import Shared
from wakeline.units import BEGINNING, END

_GEOJSON = ("geometry.type", "geometry.coordinates")
"""The columns that a GeoJSON object in a JSON row is read as."""


def labels_of_changes(schema: pl.Schema, options: ZoneOptions, step: str) -> dict[str, pl.Expr]:
    """How the columns of a zone table come from a stream of changes."""
    named = (name for wanted in ("zone", "name") for name in visible(schema) if name.lower() == wanted)
    name = options.name if options.name and options.name in schema else next(named, options.name or "zone")
    require(
        schema,
        [name, *(() if _GEOJSON[1] in schema else ["geometry"]), *(() if options.read else options.attributes)],
        f"{step}, zone changes",
    )
    if TIME not in schema:
        raise WakelineError(
            f"{step}: zone changes need a time column, to say from when each holds. Name it with time=."
        )
    attributes = {f"zone_{each}": pl.col(each) if each in schema else pl.lit(None) for each in options.attributes}
    return {"zone": pl.col(name).cast(pl.String), **attributes}


def _geojson_in(batch: pl.DataFrame) -> list[str | None]:
    """The coordinates are JSON text already, unless the reader knew them for lists."""
    return [
        kind and f'{{"type": {json.dumps(kind)}, "coordinates": {each if isinstance(each, str) else json.dumps(each)}}}'
        for kind, each in batch.select(_GEOJSON).iter_rows()
    ]


class Changes:
    """The changes that can still matter, in order. Every task holds the same."""

    def __init__(
        self, task: Task, options: ZoneOptions, labels: dict[str, pl.Expr], table: pl.Schema, ids: pl.DataType
    ) -> None:
        self._options, self._ids, self._names = options, ids, table.names()
        fitted = {name: label.cast(table[name], strict=False) for name, label in labels.items()}
        lost = pl.any_horizontal(fitted[name].is_null() & label.is_not_null() for name, label in labels.items())
        self._labels = fitted | {"usable": labels["zone"].is_not_null() & ~lost}
        empty = pl.DataFrame(schema={**table, "geometry": pl.Binary, TIME: pl.Int64, ORDER: pl.Int64})
        self._rows, self.unused_from = task.declare("changes", Shared(empty)), BEGINNING
        """The time of the earliest change that `layer` has not yet been given."""

    def add(self, batch: pl.DataFrame, watermark: int) -> Iterator[Rejects]:
        """A change from before the watermark holds from the watermark: what was said of earlier times stands."""
        written = batch["geometry"].to_list() if "geometry" in batch.columns else _geojson_in(batch)
        shapes, table = parse_shapes(written), batch.select(**self._labels)
        removed = np.array([each in (None, "") for each in written])
        good = (removed | ~shapely.is_missing(shapes)) & view(table.drop_in_place("usable"))
        good[self._faulty(shapes, table, np.arange(batch.height))] = False
        rows = table.with_columns(
            pl.Series("geometry", shapely.to_wkb(shapes).tolist(), pl.Binary), batch[TIME].clip(watermark), batch[ORDER]
        )
        self._rows.value = stack([self._rows.value, rows.filter(good)])
        self.unused_from = min(self.unused_from, int(view(rows[TIME]).min()))
        yield Rejects("invalid zone", batch.filter(~good))

    def layer(self, first: Layer, horizon: int) -> Layer:
        """The zones, given those that the job began with. Shapes that ended before `horizon` are dropped."""
        rows = self._rows.value.sort(TIME, ORDER, maintain_order=True)
        rows = rows.with_columns(until=pl.col(TIME).shift(-1, fill_value=END).over("zone"))
        in_first = pl.col("zone").is_in(first.table["zone"].implode())
        spent = pl.col("geometry").is_null() & (pl.col(TIME) < horizon) & ~in_first
        rows = rows.filter(pl.col("until") >= horizon, ~spent)
        self._rows.value, self.unused_from = rows.drop("until"), END

        zones = Zones("zone changes", parse_shapes(rows["geometry"].to_list()), rows.select(self._names), checked=True)
        terms, permits = self._options.terms(zones, self._ids)
        terms["since"] = np.maximum(terms["since"], view(rows[TIME]))
        terms["until"] = np.minimum(terms["until"], view(rows["until"]))
        replaced = self._first_changes(first.terms["zone"], rows)
        return first.followed_by(Layer.of(zones, self._options.reach, terms, permits), replaced)

    def _first_changes(self, zones: Array, rows: pl.DataFrame) -> Array:
        """When each of these zones is first changed, or END."""
        changed, first = np.unique(view(hash_rows(rows, ["zone"])), return_index=True)
        times, at = np.append(view(rows[TIME])[first], END), changed.searchsorted(zones)
        return np.where(np.append(changed, 0)[at] == zones, times[at], END)

    def _faulty(self, shapes: Array, table: pl.DataFrame, rows: Array) -> list[int]:
        """The rows whose zones would be refused. All are checked at once, and halved only if one is bad."""
        zones = Zones("zone changes", shapes[rows], table[rows])
        try:
            zones.check()
            self._options.reach.radii(zones)
            self._options.terms(zones, self._ids)
        except WakelineError:
            halves = np.array_split(rows, 2)
            return (
                list(rows) if len(rows) == 1 else [row for half in halves for row in self._faulty(shapes, table, half)]
            )
        return []
