"""A fleet with sensors, and what `agg=`, `periods` and `sequence` should make of it, worked out row by row."""

from itertools import pairwise

import numpy as np
import polars as pl
import pytest
from harness import fixes

import wakeline as wl

AGG = {
    "n": pl.len(),
    "used": pl.sum("fuel"),
    "warmest": pl.max("heat"),
    "on_s": wl.seconds_while("engine"),
    "mean_heat": wl.time_mean("heat"),
}


def trucks(seed, count=4, rows=500):
    """Each drives to and fro along the equator, stands, and now and then falls silent. Sensors often report nothing."""
    random, tables = np.random.default_rng(seed), []
    for id in range(count):
        waits = random.choice([10, 20, 400, 4000], rows, p=[0.6, 0.38, 0.015, 0.005])
        speeds = random.choice([0, 0, 1, -1], rows).repeat(random.choice([5, 20, 110], rows))[:rows]
        lon = np.abs((np.cumsum(speeds * 0.0007) + 0.03) % 0.06 - 0.03) + 0.00001 * (id + 1)
        table = fixes(*zip(waits.cumsum().tolist(), lon.tolist(), [0.0001] * rows, strict=True), id=f"t{id}")
        engine = (random.random(rows) < 0.6).repeat(random.choice([1, 4, 90], rows))[:rows]
        sensors = {"fuel": random.integers(0, 9, rows), "heat": random.normal(5, 3, rows), "engine": engine}
        sparse = (
            pl.Series(name, each).scatter(np.flatnonzero(random.random(rows) < 0.3), None)
            for name, each in sensors.items()
        )
        tables.append(table.with_columns(sparse))
    return pl.concat(tables).sort("time", "id")


def held(rows, column):
    """Each (seconds, value) for which a value held, until the next row."""
    value, stretches = None, []
    for row, after in pairwise(rows):
        value = value if row[column] is None else row[column]
        stretches += [] if value is None else [((after["time"] - row["time"]).total_seconds(), value)]
    return stretches


def aggregates(rows, engine="engine", heat="heat"):
    """AGG, of these rows."""
    heats, stretches = [row["heat"] for row in rows if row["heat"] is not None], held(rows, heat)
    length, last = (
        sum(seconds for seconds, _ in stretches),
        [None, *(row[heat] for row in rows if row[heat] is not None)],
    )
    return {
        "n": len(rows),
        "used": sum(row["fuel"] or 0 for row in rows),
        "warmest": max(heats, default=None),
        "on_s": sum(seconds for seconds, on in held(rows, engine) if on),
        "mean_heat": sum(seconds * value for seconds, value in stretches) / length if length else last[-1],
    }


def check_aggregates(periods, table):
    """A period's time aggregates start from the values that held before it."""
    table = table.with_columns(pl.col("engine", "heat").forward_fill().over("id").name.prefix("held_"))
    by_id = {id: rows.to_dicts() for (id,), rows in table.group_by("id")}
    assert periods.height > 5
    for period in periods.to_dicts():
        rows = [row for row in by_id[period["id"]] if period["start_time"] <= row["time"] <= period["end_time"]]
        assert {name: period[name] for name in AGG} == pytest.approx(aggregates(rows, "held_engine", "held_heat"))


def runs(rows, column, max_gap, last_time):
    """Each longest run of one key's rows in which the column is true, with how it ended."""
    found, run, meets = [], [], False
    for row in rows:
        meets = meets if row[column] is None else row[column]
        silent = bool(run) and (row["time"] - run[-1]["time"]).total_seconds() > max_gap
        if run and (silent or not meets):
            found.append((run, "silent" if silent else "left"))
            run = []
        run = [*run, row] if meets else run
    if run:
        found.append((run, "silent" if (last_time - run[-1]["time"]).total_seconds() > max_gap else "open"))
    return found


def matches(rows, steps, within, last_time):
    """For one key's rows of (time, letters), and steps such as ["a", "!b", "c"]: the rows taken, and the end."""
    found, start = [], 0
    while start < len(rows):
        taken, forbidden, deadline = [start], set(), rows[start][0] + within
        good, in_time = steps[0] in rows[start][1], [at for at in range(len(rows)) if rows[at][0] <= deadline]
        for step in steps[1:] if good else ():
            if step.startswith("!"):
                forbidden.add(step[1:])
                continue
            at = next((at for at in in_time if at > taken[-1] and step in rows[at][1]), None)
            if at is None or any(forbidden & set(letters) for _, letters in rows[taken[-1] + 1 : at]):
                good = False
                break
            taken, forbidden = [*taken, at], set()
        if good and forbidden:
            good = deadline <= last_time and not any(forbidden & set(rows[at][1]) for at in in_time if at > taken[-1])
        if good:
            found.append((taken, deadline if forbidden else rows[taken[-1]][0]))
        start = (in_time[-1] if forbidden else taken[-1]) + 1 if good else start + 1
    return found
