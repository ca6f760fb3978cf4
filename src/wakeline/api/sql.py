"""Expressions as text, in job files and options: Polars SQL, with units."""

import re

import polars as pl

from wakeline import units
from wakeline.errors import WakelineError, first_line

_TOKEN = re.compile(
    r"""(?P<text>'(?:[^']|'')*')
      | "(?P<quoted>[^"]*)"
      | (?P<name>[^\W\d]\w*)
      | (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?) (?P<space>\s*) (?P<unit>km/h|m/s|[^\W\d]\w*)?""",
    re.VERBOSE,
)
_UNITS_OF = {"_m": units.METRES, "_s": units.SECONDS, "_mps": units.METRES_PER_SECOND}
_BETWEEN_COLUMN_AND_NUMBER = {"between", "and", "not"}


def expression(sql: str) -> pl.Expr:
    """Polars would read `25kn` as 25, named kn. So a unit is converted to that of the column before it, or refused."""
    column, names = "", []

    def convert(token: re.Match[str]) -> str:
        nonlocal column
        if name := token["name"] or token["quoted"]:
            column = column if name.lower() in _BETWEEN_COLUMN_AND_NUMBER else name
            names.append(name.lower())
        unit = (token["unit"] or "").lower()
        if not unit or (token["space"] and not any(unit in table for table in _UNITS_OF.values())):
            names.append(unit)
            return token[0]
        for suffix, table in _UNITS_OF.items():
            if column.endswith(suffix) and unit in table:
                return repr(float(token["number"]) * table[unit])
        raise WakelineError(
            f"cannot convert {token[0]}. A unit has to follow a column of its own kind, whose name ends in _m, _s or "
            "_mps, as in speed_mps > 25kn. Otherwise write a plain number."
        )

    try:
        parsed = pl.sql_expr(_TOKEN.sub(convert, sql))
    except pl.exceptions.PolarsError as error:
        raise WakelineError(f"cannot read the SQL `{sql:.80}`: {first_line(error)}") from error
    if "as" not in names and str(parsed).endswith(f'.alias("{(words := sql.split())[-1]}")') and len(words) > 1:
        raise WakelineError(f"cannot read `{words[-1]}` in `{sql:.80}`. Put a name with spaces in double quotes.")
    return parsed
