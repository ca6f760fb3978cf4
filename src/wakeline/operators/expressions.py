"""`with_columns`, `select` and `filter`: Polars expressions that work row by row."""

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import Any, ClassVar

import polars as pl

from wakeline.columns import attach, hidden, only, require, visible
from wakeline.contracts.operator import Operator, Output
from wakeline.errors import WakelineError, first_line


def parse(positional: Iterable[Any], named: Mapping[str, Any]) -> tuple[pl.Expr, ...]:
    """Arguments as Polars takes them: text names a column, and any other constant is itself."""
    flat = (each for given in positional for each in (given if isinstance(given, list | tuple) else [given]))
    return (*map(_expression, flat), *(_expression(value).alias(name) for name, value in named.items()))


def parse_conditions(positional: Iterable[Any], equal: Mapping[str, Any]) -> tuple[pl.Expr, ...]:
    if not (conditions := (*parse(positional, {}), *(pl.col(name) == value for name, value in equal.items()))):
        raise WakelineError("filter: there is no condition. Give one, such as pl.col('speed_mps') > 1.")
    return conditions


def _expression(value: Any) -> pl.Expr:
    if isinstance(value, pl.Expr):
        return value
    return pl.col(value) if isinstance(value, str) else pl.lit(value)


def columns_read(expressions: Iterable[pl.Expr]) -> set[str] | None:
    """The columns that the expressions name, or None if a selector may stand for any."""
    names, pending = set(), list(expressions)
    while pending:
        expression = pending.pop()
        if operands := expression.meta.pop():
            pending += operands
        elif expression.meta.has_multiple_outputs() or (
            expression.meta.is_column_selection() and not expression.meta.is_column()
        ):
            return None
        else:
            names.update(expression.meta.root_names())
    return names


def require_row_by_row(expressions: Iterable[pl.Expr], schema: pl.Schema, step: str) -> None:
    """Refuse an expression whose value depends on other rows, and so on how the stream is cut into batches."""
    for expression in expressions:
        require(schema, expression.meta.root_names(), step)
        meta = expression.meta
        one_each = meta.is_length_preserving(schema=schema) or meta.is_scalar(schema=schema)
        if not one_each or not meta.is_row_separable(schema=schema):
            raise WakelineError(
                f"{step}: {expression!s:.120} does not work row by row. To combine rows, use key_by(…).window(…).agg(…); "
                "to parse times, give the format; for a Python function, use map or map_batches."
            )


@dataclass
class RowByRow(Operator):
    """The expressions see only the visible columns. Hidden ones go along with their rows."""

    expressions: Sequence[pl.Expr]
    stamps_time: ClassVar[bool] = False

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        self._visible = pl.Schema({name: schemas[0][name] for name in visible(schemas[0])})
        self._hidden = {name: schemas[0][name] for name in hidden(schemas[0])}
        try:
            require_row_by_row(self.expressions, self._visible, self.kind)
            return pl.Schema({**self.apply(pl.LazyFrame(schema=self._visible)).collect_schema(), **self._hidden})
        except pl.exceptions.PolarsError as error:
            raise WakelineError(f"{self.kind}: {first_line(error)}") from error

    def needs(self, wanted: Set[str]) -> Sequence[Set[str]]:
        read = columns_read(self.expressions)
        return ({*wanted, *(self._visible if read is None else read)},)

    @abstractmethod
    def apply(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        """The step on visible columns."""

    def _seen(self, batch: pl.DataFrame) -> pl.DataFrame:
        return only(batch, self._visible.names()) if self._visible else batch


@dataclass
class WithColumns(RowByRow):
    segments: bool = field(default=False, repr=False)
    """It is on tracks and leaves their own columns alone, so its output is tracks again."""

    def keeps_key(self) -> bool:
        return self.segments

    def apply(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.with_columns(self.expressions)

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        yield attach(batch, *self._seen(batch).with_columns(self.expressions))


@dataclass
class Select(RowByRow):
    def apply(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.select(self.expressions)

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        made = self._seen(batch).select(self.expressions)
        if made.height != batch.height:
            made = made.select(pl.all().gather(pl.zeros(batch.height, pl.UInt32)))
        yield attach(made, *(batch[name] for name in self._hidden))


@dataclass
class Filter(RowByRow):
    def keeps_key(self) -> bool:
        return True

    def apply(self, rows: pl.LazyFrame) -> pl.LazyFrame:
        return rows.filter(self.expressions)

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        yield batch.filter(self._seen(batch).select(pl.all_horizontal(self.expressions)).to_series())
