"""Steps that work on any stream."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from wakeline.api.base import Names, StreamBase
from wakeline.api.keyed import KeyedStream, WindowedStream, flat_names
from wakeline.api.windows import Window
from wakeline.units import Duration

if TYPE_CHECKING:
    from wakeline.api.stream import Stream


class Transforms(StreamBase):
    def with_columns(self, *expressions: Any, **named: Any) -> Stream:
        """Add or replace columns, as in Polars. The expressions must work row by row."""
        from wakeline.operators.expressions import WithColumns, parse

        return self._then(WithColumns(parse(expressions, named)))

    def select(self, *expressions: Any, **named: Any) -> Stream:
        """Keep only these columns, as in Polars. The expressions must work row by row."""
        from wakeline.operators.expressions import Select, parse

        return self._then(Select(parse(expressions, named)))

    def filter(self, *conditions: Any, **equal: Any) -> Stream:
        """Keep the rows that meet every condition, as in Polars. The conditions must work row by row."""
        from wakeline.operators.expressions import Filter, parse_conditions

        return self._then(Filter(parse_conditions(conditions, equal)))

    def key_by(self, *columns: Names, spread: bool = False) -> KeyedStream:
        """Take the rows key by key, for windows, aggregates and state. With no columns, all rows have one key.

        Args:
            columns: The columns that make the key.
            spread: Share each key's rows between two tasks and merge their aggregates, for when a few keys have
                most of the rows.

        >>> harbour.key_by("ship_type").agg(pl.len()).collect().columns
        ['ship_type', 'len']
        """
        return KeyedStream(self, flat_names(columns, "key_by"), spread)

    def window(self, shape: Window | None = None, revise_for: Duration | None = None, **options: Any) -> WindowedStream:
        """Cut all rows into windows, whatever their key.

        Args:
            shape: `wl.tumbling`, `wl.sliding`, `wl.session` or `wl.by_count`. Or give the same as keywords, such
                as `sliding="1h", every="10min"`.
            revise_for: For how long after its end a late row makes a window come again, with the next `revision`.

        >>> harbour.window(wl.tumbling("10min")).agg(pl.len()).collect().height
        6
        """
        return self.key_by().window(shape, revise_for, **options)
