"""Aggregates that Polars lacks, for `agg` and `fold`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from inspect import signature
from typing import TYPE_CHECKING, Any

from wakeline.errors import WakelineError, suggest

if TYPE_CHECKING:
    import polars as pl

    from wakeline.operators.aggregates.base import Recipe


def combine(column: str | pl.Expr, function: Callable[[pl.Expr, pl.Expr], pl.Expr]) -> Recipe:
    """Your own aggregate, computed a batch at a time. It skips nulls.

    Args:
        column: The values, as a name or an expression. A struct carries several.
        function: Given expressions for an earlier and a later value, it gives one for the two together. It has
            to be associative, as a union is: `f(f(a, b), c)` equals `f(a, f(b, c))`. One that turns out not to be is
            refused: use `fold` for it.

    >>> flags = wl.read(pl.DataFrame({"flags": [1, 4, 1]}))
    >>> flags.key_by().agg(wl.combine("flags", lambda a, b: a | b)).collect().item()
    5
    """
    import polars as pl

    from wakeline.operators.aggregates.combine import Combine

    refusal = WakelineError(
        "combine: the function has to make an expression of two, as lambda a, b: pl.max_horizontal(a, b) does. "
        "For plain Python values, use fold or reduce."
    )
    try:
        pair = function(pl.col("earlier"), pl.col("later"))
    except (AttributeError, TypeError) as error:
        raise refusal from error
    if not isinstance(pair, pl.Expr):
        raise refusal
    return _recipe(Combine, column, pair=pair)


def distinct(column: str | pl.Expr, precision: int = 12) -> Recipe:
    """About how many different values there are, null aside, by HyperLogLog.

    Args:
        column: The values, as a name or an expression.
        precision: From 4 to 16. The standard error is 1.04 / sqrt(2 ** precision): 1.6% at 12.

    >>> wl.read(pl.DataFrame({"word": ["a", "b", "a"]})).key_by().agg(wl.distinct("word")).collect().item()
    2
    """
    from wakeline.operators.aggregates.sketches import Distinct

    if type(precision) is not int or not 4 <= precision <= 16:
        raise WakelineError(f"distinct: cannot use a precision of {precision!r:.40}. Give a whole number from 4 to 16.")
    return _recipe(Distinct, column, precision=precision)


def frequent(column: str | pl.Expr, share: float, error: float | None = None) -> Recipe:
    """The most common values, null aside, by lossy counting: a list of `item` and `count`, the highest first.

    Args:
        column: The values, as a name or an expression.
        share: Every item with at least this share of the values is reported.
        error: No item with under `share - error` is, and no count is too low by more than this share. It is a
            tenth of `share` unless given.

    >>> words = wl.read(pl.DataFrame({"word": ["a", "b", "a"]}))
    >>> words.key_by().agg(wl.frequent("word", share=0.5)).collect().item().to_list()
    [{'item': 'a', 'count': 2}]
    """
    from wakeline.operators.aggregates.sketches import Frequent

    try:
        share = float(share)
        error = share / 10 if error is None else float(error)
    except (TypeError, ValueError):
        error = share = 0
    if not 0 < error < share <= 1:
        raise WakelineError("frequent: give a `share` above 0 and at most 1, and an `error` above 0 and below that.")
    return _recipe(Frequent, column, share=share, error=error)


def as_aggregates(positional: Iterable[Any], named: Mapping[str, Any], step: str) -> tuple[pl.Expr | Recipe, ...]:
    """Arguments as Polars takes them, those above, and sketches as YAML has them: `{distinct: mmsi}`."""
    from wakeline.operators.aggregates.base import Recipe
    from wakeline.operators.expressions import parse

    def one(value: Any) -> pl.Expr | Recipe:
        if callable(value):
            raise WakelineError(f"{step}: it takes Polars expressions. For a Python function, use fold or apply.")
        value = _sketch(value, step) if isinstance(value, Mapping) else value
        return value if isinstance(value, Recipe) else parse([value], {})[0]

    flat = (each for given in positional for each in (given if isinstance(given, list | tuple) else [given]))
    if not (aggregates := (*map(one, flat), *(one(value).alias(name) for name, value in named.items()))):
        raise WakelineError(f"{step}: there is nothing to compute. Give an aggregate, such as pl.len().")
    return aggregates


def _sketch(given: Mapping[str, Any], step: str) -> Recipe:
    sketches: dict[str, Callable[..., Recipe]] = {"distinct": distinct, "frequent": frequent}
    kind = next((name for name in given if name in sketches), None)
    if kind is None or (kind == "frequent" and "share" not in given):
        raise WakelineError(f"{step}: write a sketch as {{distinct: COLUMN}} or {{frequent: COLUMN, share: 0.01}}.")
    options, known = {name: value for name, value in given.items() if name != kind}, signature(sketches[kind])
    if unknown := [name for name in options if name not in list(known.parameters)[1:]]:
        raise WakelineError(f"{kind}: no option '{unknown[0]}'. {suggest(unknown[0], list(known.parameters)[1:])}")
    return sketches[kind](given[kind], **options)


def _recipe(kind: Any, column: str | pl.Expr, **options: Any) -> Recipe:
    from wakeline.operators.aggregates.base import Recipe
    from wakeline.operators.expressions import parse

    values = parse([column], {})
    if len(values) != 1 or (value := values[0]).meta.has_multiple_outputs():
        raise WakelineError(f"{kind.__name__.lower()}: it takes one column. For several together, use pl.struct.")
    return Recipe(kind, value, options, value.meta.output_name())
