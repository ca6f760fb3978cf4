import journey_answers as answers
import polars as pl
import pytest
from feeds import Posing
from harness import fixes, seconds

import wakeline as wl

STEPS = {
    "stops": lambda tracks: tracks.stops("60m", "5min", early=True),
    "trips": lambda tracks: tracks.trips("60m", "5min", early=True),
    "lines": lambda tracks: tracks.lines(),
    "gaps": lambda tracks: tracks.gaps("100s"),
    "loitering": lambda tracks: tracks.loitering("0.8m/s", "10min", over="5min", early=True),
    "periods": lambda tracks: tracks.periods(pl.col("lon") % 0.002 < 0.001, early=True, agg=pl.len()),
    "stops with agg": lambda tracks: tracks.stops("60m", "5min", agg={"east_s": wl.seconds_while(pl.col("lon") > 0)}),
    "resample": lambda tracks: tracks.resample("1min"),
    "simplify": lambda tracks: tracks.simplify("30m"),
    "smooth": lambda tracks: tracks.smooth(),
}


@pytest.mark.parametrize("name", STEPS)
def test_a_feed_gives_what_a_file_does_though_tracks_are_forgotten_on_the_way(name):
    rows = pl.concat(fixes(*points, id=id) for id, points in answers.wanderers(12).items()).sort("time")
    from_file, from_feed = (
        STEPS[name](wl.read(source).tracks(forget_after="50min")).collect()
        for source in (rows, Posing(rows=rows, each=7))
    )
    order = [name for name, kind in from_file.schema.items() if not kind.is_nested()]
    assert from_file.height > 10
    assert from_feed.sort(order).equals(from_file.sort(order))


def test_ticks_that_a_backlog_reveals_are_late_for_a_window():
    others = [fixes((time, 1, 1), id=id) for time in range(100, 1000, 50) for id in "bc"]
    rows = pl.concat([fixes((0, 0, 0), (10, 0, 0)), *others, fixes((40, 0, 0))])
    ticks = wl.read(Posing(rows=rows, lateness=0)).tracks(max_gap="1min").resample("10s")
    assert seconds(ticks.collect().filter(id="a")["time"]) == [0, 10, 20, 30, 40]
    counts = ticks.key_by("id").window("1min").agg(pl.len()).collect()
    assert counts.filter(id="a")["len"].to_list() == [2]
