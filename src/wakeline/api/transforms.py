"""Steps that work on any stream."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from wakeline.api.base import StreamBase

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
