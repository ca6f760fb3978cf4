from collections import Counter, deque
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from harness import seconds
from window_answers import at, by_time, table

import wakeline as wl
from wakeline.state.values import from_json, to_json


class Silence(wl.Process):
    def on_row(self, row, context):
        context.state["rows"] = context.state.get("rows", 0) + 1
        context.set_timer("5s")

    def on_timer(self, name, context):
        yield {**context.key, "time": context.time, "rows": context.state.pop("rows"), "ended": context.ended}


def test_timers_find_the_same_silences_as_polars(run):
    rows, five = table(1), timedelta(seconds=5)
    found = run(
        wl.read(rows).key_by("key").process(Silence(), {"key": str, "time": "time", "rows": int, "ended": bool})
    )
    spells = by_time(rows).with_columns(spell=(pl.col("time").diff() >= five).fill_null(True).cum_sum().over("key"))
    expected = spells.group_by("key", "spell").agg(pl.col("time").max() + five, rows=pl.len()).drop("spell")
    expected = expected.with_columns(ended=pl.col("time") > rows["time"].max())
    assert found.sort("time", "key").rows() == expected.sort("time", "key").rows()


def test_a_repeating_timer_stops_with_the_input_and_a_cancelled_one_never_fires(run):
    class Ticks(wl.Process):
        def on_row(self, row, context):
            if row["start"]:
                context.set_timer(10, "tick")
                context.set_timer(row["time"] + timedelta(seconds=27), "alarm")
            else:
                context.cancel_timer("alarm")

        def on_timer(self, name, context):
            context.set_timer(10, name)
            return {"name": name, "time": context.time}

    found = run(wl.read(at(0, 25, start=[True, False])).key_by().process(Ticks(), {"name": str, "time": "time"}))
    assert (found["name"].to_list(), seconds(found["time"])) == (["tick"] * 3, [10, 20, 30])


def test_the_input_has_not_ended_for_a_key_whose_rows_are_dated_after_it(run):
    later = wl.read(at(0, 10)).with_columns(pl.col("time") + timedelta(days=1))
    found = run(later.key_by().process(Silence(), {"time": "time", "rows": int, "ended": bool}))
    assert found["ended"].to_list() == [False, True]


def test_state_expires_after_a_silence(run):
    def count(row, context):
        context.state["n"] = context.state.get("n", 0) + 1
        yield context.state["n"]

    counts = wl.read(at(0, 10, 21, 22, 60)).key_by().process(count, {"n": int}, forget_after="10s")
    assert run(counts)["n"].to_list() == [1, 2, 1, 2, 1]


class OverLimit(wl.Process):
    def on_broadcast(self, row, shared):
        shared["limit"] = row["limit"]

    def on_row(self, row, context):
        if row["k"] > context.shared.get("limit", 99):
            yield row


def test_broadcast_rows_take_effect_at_their_own_time_for_every_key(run):
    rows, limits = table(2), at(20, 90, 150, limit=[7, 2, 5])
    found = run(wl.read(rows).key_by("key").process(OverLimit(), broadcast=wl.read(limits)))
    assert found.equals(by_time(rows).join_asof(limits, on="time").filter(pl.col("k") > pl.col("limit")).drop("limit"))


def test_a_broadcast_table_holds_from_the_start(run):
    rows = table(2)
    found = run(wl.read(rows).key_by("key").process(OverLimit(), broadcast=wl.read(pl.DataFrame({"limit": [4]}))))
    assert found.equals(by_time(rows).filter(pl.col("k") > 4))


def test_local_state_is_dealt_out_again_on_rescaling_and_hooks_are_paired(run):
    opened, held = [], []

    class Hoard(wl.Process):
        def open(self, task):
            opened.append(task.index)
            self.local = []

        def on_row(self, row, context):
            self.local = context.local
            self.local.append(row["x"])

        def close(self):
            held.append(list(self.local))

    rows = table(3).drop_nulls("x")
    run._restarted(wl.read(rows).key_by("k").process(Hoard()), rows.height)
    assert opened == [0, 1, 0, 1, 2, 0] and len(held) == 6
    assert sorted(held[-1]) == sorted(rows["x"])


def test_state_comes_back_as_it_was_saved():
    state = {
        (1, "a"): [None, True, 2**70, float("inf"), b"\xff", {"type": "set", "of": []}],
        "times": (
            datetime(2024, 10, 27, 2, 30, fold=1, tzinfo=ZoneInfo("Europe/Oslo")),
            date(2024, 1, 2),
            timedelta(3),
        ),
        7: [{1, 2}, Counter("aab"), deque([1], maxlen=3), Decimal("0.10"), datetime(2024, 1, 1, tzinfo=UTC)],
    }
    assert repr(from_json(to_json(state, "state"))) == repr(state)


def test_state_that_cannot_be_saved_is_refused_by_key(run):
    def keep(row, context):
        context.state["it"] = [object()]

    with pytest.raises(wl.WakelineError, match="state of key='a' holds a value of type object"):
        run(wl.read(table(0)).filter(key="a").key_by("key").process(keep))
