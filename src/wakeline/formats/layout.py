"""What is recognised in a source's columns, and how its rows are made to conform: UTC times, WGS 84 positions."""

import re
from collections.abc import Iterator, Mapping, Set
from contextlib import closing
from dataclasses import replace
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

import polars as pl

from wakeline import roles
from wakeline.columns import ORDER, TIME, TIMESTAMP, visible
from wakeline.contracts.operator import Rejects
from wakeline.contracts.source import Chunk, Layout, Source
from wakeline.errors import WakelineError
from wakeline.formats import coordinates, quality
from wakeline.formats.spellings import NUMERIC_DATE
from wakeline.formats.times import AMBIGUOUS_DATE, AMBIGUOUS_HOUR, EARLIEST, LATEST, SERIAL_DAYS, TimeReading, all_sane
from wakeline.formats.values import converted

_CLOCK_ALONE = r"^\s*\d\d?:\d\d[^/]*$"
_DAY_FIRST_LAYOUTS = [{"timestamp", "typeofmobile", "mmsi"}]  # the Danish Maritime Authority's


def recognise(source: Source, sample: pl.DataFrame) -> Layout:
    """Find the roles and how to read them. The sample may have no rows."""
    columns = pl.Schema({name: sample.schema[name] for name in visible(sample.columns)})
    found = _roles(source, columns, sample)
    layout = Layout(columns, found, {"roles": found, "timezone": checked_zone(source.timezone)})
    if marks := quality.recognise(source, sample):
        layout = _noting(layout, quality=marks)
    if empty := [name for name, kind in columns.items() if kind == pl.String and sample[name].is_null().all()]:
        layout = _noting(layout, empty=empty)  # text, for want of anything to go by
    if "time" in layout.roles:
        layout = _with_times(source, layout, sample)
    if source.crs:
        coordinates.transformer(source.crs)
        for axis in ("lon", "lat"):
            roles.require(columns, axis, getattr(source, axis), str(source))
        return _noting(layout, crs=source.crs)
    if source.finite and "lon" in layout.roles and (problem := _doubt(layout, sample)):
        return _noting(layout, doubt=f"{source}: {problem}")
    return layout


def delivered(layout: Layout) -> pl.Schema:
    """The visible columns that `conform` gives."""
    standard = {"time": TIMESTAMP, "lon": pl.Float64(), "lat": pl.Float64()}
    changed = {name: standard[role] for role, name in layout.roles.items() if role in standard}
    return pl.Schema({name: changed.get(name, kind) for name, kind in layout.columns.items()})


def narrowed(layout: Layout, wanted: Set[str]) -> Layout:
    """The layout with only what it takes to deliver the `wanted` columns, and event time."""
    position = {layout.roles.get("lon"), layout.roles.get("lat")}
    if "doubt" in layout.notes and position <= wanted:
        raise WakelineError(layout.notes["doubt"])
    needed = {*wanted, layout.roles.get("time"), *layout.notes.get("date_and_clock", ())}
    if "crs" in layout.notes and position & needed:
        needed |= position
    columns = pl.Schema({name: kind for name, kind in layout.columns.items() if name in needed})
    return Layout(columns, {role: name for role, name in layout.roles.items() if name in columns}, layout.notes)


def conform(layout: Layout, chunk: Chunk) -> Chunk:
    """The chunk's rows, which carry ORDER, with the `delivered` columns, ORDER, and TIME if there is a time."""
    rows, time = chunk.rows, layout.roles.get("time")
    if not rows.height:
        schema: dict[str, Any] = {**delivered(layout), ORDER: pl.Int64, **({TIME: pl.Int64} if time else {})}
        return Chunk(pl.DataFrame(schema=schema), chunk.rejects)
    reading, degrees = time_reading(layout), (layout.roles.get("lon"), layout.roles.get("lat"))
    given = {column.name: column for column in rows.get_columns()}
    for name in layout.columns.keys() - given.keys():
        given[name] = pl.Series(name, dtype=layout.columns[name]).extend_constant(None, rows.height)
    columns: dict[str, pl.Series] = {}
    faults: list[tuple[str, pl.Series]] = []
    for name, kind in layout.columns.items():
        if name == time:
            times = _event_times(layout, given).alias(TIME)
            if not all_sane(times):
                faults[:0] = _time_faults(given[name], times)
            columns[name] = given[name] if given[name].dtype == TIMESTAMP else times.cast(TIMESTAMP).alias(name)
        else:
            columns[name], lost = converted(
                given[name], pl.Float64() if name in degrees else kind, reading, name in degrees
            )
            faults += [] if lost is None else [("bad value", lost)]
    if "crs" in layout.notes and "lon" in layout.roles:
        x, y = layout.roles["lon"], layout.roles["lat"]
        columns[x], columns[y] = coordinates.in_degrees(columns[x], columns[y], layout.notes["crs"])
    result = pl.DataFrame([*columns.values(), given[ORDER], *([times] if time else [])])
    if not faults:
        return Chunk(result, chunk.rejects)
    rejects, good = list(chunk.rejects), pl.repeat(True, rows.height, eager=True)
    for reason, bad in faults:
        if (bad := bad & good).any():
            rejects.append(Rejects(reason, rows.filter(bad)))
            good &= ~bad
    return Chunk(result.filter(good), rejects)


def time_reading(layout: Layout) -> TimeReading:
    notes = layout.notes
    return TimeReading(notes.get("timezone", "UTC"), notes.get("date_order"), notes.get("serial_days", False))


def chunks(source: Source, layout: Layout) -> Iterator[Chunk]:
    """All of a finite source as its readers deliver it, for what a sample cannot settle."""
    for split in source.splits():
        with closing(source.open(split, None, layout)) as reader:
            while (chunk := reader.poll()) is not None:
                yield chunk


def _noting(layout: Layout, **notes: Any) -> Layout:
    return replace(layout, notes={**layout.notes, **notes})


def is_bare_position(source: Source, found: Mapping[str, str]) -> bool:
    """The position was recognised by the names x and y alone, which people give to all sorts of columns."""
    names = [roles.plain(found.get(axis, "")) for axis in ("lon", "lat")]
    return names == ["x", "y"] and not (source.lon or source.lat or source.crs)


def _holds_words(values: pl.Series) -> bool:
    if values.dtype.is_numeric() or values.dtype == pl.Null:
        return False
    lost = converted(values.cast(pl.String), pl.Float64(), TimeReading(), coordinate=True)[1]
    return not values.count() or (lost is not None and 2 * lost.sum() >= values.count())


def _roles(source: Source, columns: pl.Schema, sample: pl.DataFrame) -> dict[str, str]:
    def fits(role: str, kind: pl.DataType) -> bool:
        usable = kind.is_numeric() or kind in (pl.String, pl.Null, pl.Categorical)
        return role == "id" or usable or (role == "time" and kind in (pl.Datetime, pl.Date, pl.Time))

    found = {}
    for role in roles.ROLES:
        named = getattr(source, role)
        if (name := roles.find(columns, role, named)) and fits(role, columns[name]):
            found[role] = name
        elif name and named:
            raise WakelineError(f"{source}: '{name}' holds {columns[name]}, so it cannot be the {role}. Name another.")
    words = is_bare_position(source, found) and any(_holds_words(sample[found[axis]]) for axis in ("lon", "lat"))
    if words or ("lon" in found) != ("lat" in found):
        return {role: name for role, name in found.items() if role in ("id", "time")}
    return found


def checked_zone(timezone: str) -> str:
    try:
        return timezone if timezone == "UTC" else ZoneInfo(timezone).key
    except (KeyError, ValueError, OSError) as error:
        alike = [zone for zone in sorted(available_timezones()) if zone.lower().endswith(timezone.lower())]
        example = alike[0] if alike else "Europe/Copenhagen"
        raise WakelineError(f"timezone: there is no zone '{timezone}'. Write it as in {example}.") from error


def _doubt(layout: Layout, sample: pl.DataFrame) -> str | None:
    lon, lat = (converted(sample[layout.roles[axis]], pl.Float64(), TimeReading(), True)[0] for axis in ("lon", "lat"))
    if roles.plain(lon.name) != "x":
        return coordinates.doubt(lon, lat, projected_from=360)
    # A bare x and y need not be on the Earth at all.
    return coordinates.doubt(lon, lat, projected_from=10_000) if {"id", "time"} <= layout.roles.keys() else None


def _with_times(source: Source, layout: Layout, sample: pl.DataFrame) -> Layout:
    values = sample[layout.roles["time"]].drop_nulls()
    if parts := _date_and_clock(sample, values):
        layout = _noting(layout, date_and_clock=parts)
    if _are_serial_days(values):
        layout = _noting(layout, serial_days=True)
    layout = _noting(layout, date_order=source.date_order or _date_order(source, layout, sample))
    if source.finite and len(values) and _event_times(layout, sample.to_dict()).is_null().all():
        raise WakelineError(
            f"{source}: cannot read {str(values[0])!r:.50} in '{values.name}' as a date and time."
            " Name another column with --time, or write times as in 2024-06-01T12:00:00Z."
        )
    return layout


def _date_and_clock(sample: pl.DataFrame, times: pl.Series) -> list[str] | None:
    """The names of both columns, if the time column holds only one half of the time."""

    def holds_clocks(values: pl.Series) -> bool:
        if values.dtype != pl.String:
            return values.dtype == pl.Time
        return values.str.contains(_CLOCK_ALONE).sum() > values.count() / 2

    others = [name for name in visible(sample.columns) if name != times.name]
    if holds_clocks(times) or not len(times):
        dates = [name for name in others if re.search("(?<!up)date|^day$|^datum$", roles.plain(name))]
        return [min(dates, key=len), times.name] if dates else None
    if roles.plain(times.name) in ("date", "day", "datum") and not times.dtype.is_numeric():
        clocks = [name for name in others if holds_clocks(sample[name])]
        if len(clocks) == 1 and not _as_dates(times).str.contains(":").any():
            return [times.name, clocks[0]]
    return None


def _as_dates(values: pl.Series) -> pl.Series:
    """As text, without the midnight that spreadsheets add."""
    return values.cast(pl.String).str.strip_chars().str.replace(r"[ T]00:00(:00(\.0+)?)?(Z|\+00:00)?$", "")


def _are_serial_days(values: pl.Series) -> bool:
    """Read as seconds, they would all be on 1 January 1970, and given to finer than a millisecond."""
    if values.dtype != pl.String:
        return False
    numbers = converted(values, pl.Float64(), TimeReading(), coordinate=True)[0].drop_nulls()
    if not len(numbers) or not numbers.is_between(*SERIAL_DAYS).all():
        return False
    return "date" in roles.plain(values.name) or bool(((numbers - numbers.round(3)).abs() > 1e-7).any())


def _date_order(source: Source, layout: Layout, sample: pl.DataFrame) -> str | None:
    """Whether the day or the month is first, if that matters. The whole input is searched before giving up."""
    if any(known <= set(map(roles.plain, layout.columns)) for known in _DAY_FIRST_LAYOUTS):
        return "dmy"
    name, example = layout.notes.get("date_and_clock", [layout.roles["time"]])[0], None

    def evidence() -> Iterator[pl.DataFrame]:
        yield sample
        if example and source.finite:
            yield from (chunk.rows for chunk in chunks(source, narrowed(layout, set())) if chunk.rows.height)

    for rows in evidence():
        if rows[name].dtype != pl.String:
            continue
        text = rows[name].unique(maintain_order=True)
        first, second = text.str.extract_groups(NUMERIC_DATE).struct.unnest().cast(pl.Int8, strict=False)
        day_first, month_first = (
            (a.is_between(13, 31) & b.is_between(1, 12)).sum() for a, b in ((first, second), (second, first))
        )
        if day_first != month_first:
            return "dmy" if day_first > month_first else "mdy"
        example = example or text.filter(first != second).first()
    if example:
        raise WakelineError(
            f"{source}: {example!r:.50} in '{name}' may have the day or the month first."
            " Say which with --date-order dmy or --date-order mdy."
        )
    return None


def _event_times(layout: Layout, columns: Mapping[str, pl.Series]) -> pl.Series:
    values = columns[layout.roles["time"]]
    if "date_and_clock" in layout.notes:
        dates, clock = (columns[name] for name in layout.notes["date_and_clock"])
        if clock.dtype in (pl.String, pl.Time):
            clock = clock.dt.to_string("%H:%M:%S%.6f") if clock.dtype == pl.Time else clock.str.strip_chars()
            values = (_as_dates(dates) + " " + clock).zip_with(clock.str.contains(_CLOCK_ALONE), clock)
    return time_reading(layout).microseconds(values)


def _time_faults(values: pl.Series, times: pl.Series) -> list[tuple[str, pl.Series]]:
    return [
        ("missing time", values.is_null()),
        ("unreadable time", times.is_null()),
        ("ambiguous time", times.eq_missing(AMBIGUOUS_HOUR)),
        ("ambiguous date", times.eq_missing(AMBIGUOUS_DATE)),
        ("impossible time", ~times.is_between(EARLIEST, LATEST, closed="left").fill_null(True)),
    ]
