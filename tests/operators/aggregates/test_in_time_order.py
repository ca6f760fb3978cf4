from datetime import timedelta
from functools import reduce
from itertools import accumulate

import polars as pl
import pytest
from harness import fixes
from period_answers import AGG, aggregates, trucks

import wakeline as wl

TABLE = trucks(5, count=3, rows=200)
BY_ID = {id: rows.to_dicts() for (id,), rows in TABLE.group_by("id")}


def smoothed(state, value):
    return 0.9 * state + 0.1 * value if value > 0 else state


def rows_of(window):
    return [row for row in BY_ID[window["id"]] if window["window_start"] <= row["time"] < window["window_end"]]


@pytest.mark.parametrize("shape", [wl.tumbling("10min"), wl.sliding("20min", "1min"), wl.session("5min")], ids=str)
def test_a_value_holds_until_the_next_row_of_a_window(run, shape):
    for window in run(wl.read(TABLE).key_by("id").window(shape).agg(**AGG), close=True).to_dicts():
        assert {name: window[name] for name in AGG} == pytest.approx(aggregates(rows_of(window)))


def test_a_running_time_mean(run):
    for (id,), rows in run(wl.read(TABLE).key_by("id").fold(**AGG), close=True).group_by("id"):
        for count, found in enumerate(rows.select(*AGG).to_dicts(), 1):
            assert found == pytest.approx(aggregates(BY_ID[id][:count]))


def test_time_aggregates_need_event_time():
    with pytest.raises(wl.WakelineError, match="need event time"):
        wl.read(pl.DataFrame({"x": [1]})).key_by().agg(wl.time_mean("x")).collect()


def test_accumulate_takes_each_keys_values_in_order(run):
    def signed(text, value):
        return (text + pl.when(value > 4).then(pl.lit("+")).otherwise(pl.lit("-"))).str.tail(6)

    folded = (
        wl.read(TABLE)
        .key_by("id")
        .fold(smooth=wl.accumulate("heat", smoothed, initial=0), signs=wl.accumulate("fuel", signed, initial=""))
    )
    for (id,), rows in run(folded).group_by("id"):
        smooth = accumulate(rows["heat"], lambda state, x: state if x is None else smoothed(state, x), initial=0)
        signs = accumulate(rows["fuel"], lambda text, x: text if x is None else (text + "-+"[x > 4])[-6:], initial="")
        assert rows["time"].to_list() == [row["time"] for row in BY_ID[id]]
        assert rows["smooth"].to_list() == pytest.approx(list(smooth)[1:])
        assert rows["signs"].to_list() == list(signs)[1:]


def test_accumulate_starts_afresh_in_each_window(run):
    def halved(state, value):
        return pl.max_horizontal(state / 2, value)

    made = {"smooth": wl.accumulate("heat", smoothed), "peak": wl.accumulate("heat", halved)}
    for window in run(wl.read(TABLE).key_by("id").window(wl.sliding("6min", "2min")).agg(**made)).to_dicts():
        heats = [row["heat"] for row in rows_of(window) if row["heat"] is not None]
        expected = [reduce(step, heats) if heats else None for step in (smoothed, lambda a, b: max(a / 2, b))]
        assert [window["smooth"], window["peak"]] == pytest.approx(expected)


def test_a_meos_trajectory_grows_fix_by_fix(run):
    pytest.importorskip("pymeos_cffi")
    meos, points = wl.meos, [(10 * n, 1 + n, 1 + n % 2) for n in range(6)]
    ships = pl.concat([fixes(*points), fixes(*points[:3], id="b")])

    def append(trip, fix):
        return meos.temporal_append_tinstant(trip, fix, "linear", 0.0, timedelta(days=1), False)

    grown = wl.read(ships).key_by("id").fold(trip=wl.accumulate(meos.instant(geodetic=False), append))
    found = run(
        grown.select("id", n=meos.temporal_num_instants(pl.col("trip")), length=meos.tpoint_length(pl.col("trip")))
    )
    assert found.filter(id="b")["n"].to_list() == [1, 2, 3]
    assert found.filter(id="a")["length"].to_list() == pytest.approx([n * 2**0.5 for n in range(6)])


def test_a_function_of_neither_kind_is_refused():
    with pytest.raises(wl.WakelineError, match=r"use fold\(function"):
        wl.read(TABLE).key_by("id").fold(x=wl.accumulate("id", lambda a, b: a.upper() + b)).collect()
