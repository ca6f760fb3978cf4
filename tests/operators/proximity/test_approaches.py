from itertools import combinations

import numpy as np
import pytest
from harness import fleet, seconds
from proximity_answers import metres, micros, wanderers, ways

import wakeline as wl

HEAD_ON = {"a": [(0, 0, 0), (60, 0.002, 0)], "b": [(0, 0.02, 0.001), (60, 0.018, 0.001)]}


def test_a_warning_says_when_and_how_close(run):
    warnings = run(fleet(HEAD_ON).approaches("200m"))
    assert (seconds(warnings["time"]), seconds(warnings["closest_time"])) == ([60], [pytest.approx(300, abs=0.01)])
    assert warnings.select("id_a", "id_b").rows() == [("a", "b")]
    assert warnings.select("distance_m", "closest_m").row(0) == pytest.approx((1784.5, 110.6), abs=0.1)
    assert warnings.select("lon", "lat").row(0) == pytest.approx((0.01, 0.0005), rel=1e-4)


def test_no_warning_for_a_wide_berth_a_distant_meeting_or_neighbours_at_rest(run):
    assert run(fleet(HEAD_ON).approaches("100m")).height == 0
    assert run(fleet(HEAD_ON).approaches("200m", horizon="3min")).height == 0
    assert (
        run(fleet({id: [(0, lon, 0), (60, lon, 0)] for id, lon in [("a", 0), ("b", 0.001)]}).approaches("1km")).height
        == 0
    )


@pytest.mark.parametrize(("place", "spread", "within"), [((4, 52), 2000, 300), ((180, -60), 40_000, 9000)])
def test_warnings_agree_with_stepping_every_pair_ahead(run, place, spread, within):
    tracks = wl.read(wanderers(9, *place, spread, objects=24, steps=8)).tracks(trust_positions=True)
    found = micros(run(tracks.approaches(within, horizon="5min", every="2min")))
    found = {(row["time"], row["id_a"], row["id_b"]): row for row in found.iter_rows(named=True)}
    every_way, ahead, warned = ways(tracks), np.linspace(0, 300e6, 601), 0
    times = np.concatenate([way.time for way in every_way.values()])
    for tick in range(times.min() // 120_000_000 * 120_000_000, times.max() + 1, 120_000_000):
        courses = {}
        for (id, _), way in every_way.items():
            at = way.time.searchsorted(tick, "right") - 1
            if at > 0 and tick - way.time[at] <= 300e6 and (taken := way.time[at] - way.time[at - 1]) <= way.max_gap:
                steps = (tick - way.time[at] + ahead) / taken
                courses[id] = [values[at] + (values[at] - values[at - 1]) * steps for values in (way.lon, way.lat)]
        for a, b in combinations(courses, 2):
            apart, row = metres(courses[a], courses[b]), found.pop((tick, a, b), None)
            assert row or apart.min() > min(within, apart[0] - 1) - 0.5
            if row and np.abs([courses[a][1], courses[b][1]]).max() < 90:
                warned += 1
                assert row["distance_m"] == pytest.approx(apart[0], rel=1e-6)
                assert row["closest_m"] <= min(apart.min() + 0.1, within, apart[0] - 0.999)
                then = (
                    [np.interp(row["closest_time"] - tick, ahead, values) for values in courses[id]] for id in (a, b)
                )
                assert row["closest_m"] == pytest.approx(metres(*then), abs=0.01)
    assert warned > 15 and not found


def test_a_column_that_the_prediction_uses_cannot_be_kept():
    with pytest.raises(wl.WakelineError, match="approaches: cannot keep 'lon'"):
        fleet({"a": [(0, 0, 0)]}).approaches("50m", keep="lon")
