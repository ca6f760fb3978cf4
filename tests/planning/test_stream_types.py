"""What planning infers of a stream, and what it refuses."""

from dataclasses import dataclass

import polars as pl
import pytest
from feeds import Posing
from harness import fixes, strip, timeline, track

import wakeline as wl
from wakeline.columns import visible

ROWS = fixes((0, 0, 0), (100, 0.01, 0))


@dataclass
class Labelled(wl.Operator):
    gives = "tracks"

    def bind(self, schemas):
        return pl.Schema({**schemas[0], "label": pl.String})

    def process(self, port, batch):
        yield batch.with_columns(label=pl.format("{}!", "id"))


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda rows: rows, "rows"),
        (lambda rows: rows.union(wl.read(Posing(rows=ROWS))), "live rows"),
        (lambda rows: rows.tracks().motion().filter(pl.col("step_m") > 0).with_columns(n=1), "tracks"),
        (lambda rows: rows.tracks().with_columns(lon=0.0), "rows"),
        (lambda rows: rows.tracks().select("id", "time"), "rows"),
        (lambda rows: rows.tracks().stops("1km", "1min"), "periods"),
        (lambda rows: rows.tracks().visits(strip(0, 1)), "periods"),
        (lambda rows: rows.window("1h", revise_for="1h").agg(pl.len()).select("len"), "revised rows"),
    ],
)
def test_explain_shows_each_streams_type(make, expected):
    stream = make(wl.read(ROWS))
    assert stream.explain().rpartition(": ")[2] == expected
    assert isinstance(stream, wl.Tracks) == (expected == "tracks")


def test_a_step_is_told_the_types_of_its_inputs():
    seen = []

    class Looking(wl.Operator):
        def routing(self):
            return [wl.Anywhere()] * 2

        def bind(self, schemas):
            seen.append([(each.live, each.timed, each.holds, each.key) for each in self.input_types])
            return schemas[1]

        def process(self, port, batch):
            return ()

    wl.read(Posing(rows=ROWS)).tracks().apply(Looking(), wl.read(pl.DataFrame({"n": [1]}))).collect()
    assert seen[0] == [(True, True, "tracks", ("id",)), (False, False, "rows", None)]


def test_an_operator_of_ones_own_can_give_tracks(run):
    tracks = track((0, 0, 0), (100, 0.01, 0)).apply(Labelled())
    events = run(tracks.geofence(strip(0.004, 0.005), keep="label"))
    assert (timeline(events), events["label"].to_list()) == ([("enter", 40), ("exit", 50)], ["a!", "a!"])


def test_what_does_not_fit_is_refused_before_anything_runs():
    class Bare(Labelled):
        def bind(self, schemas):
            return pl.Schema({name: schemas[0][name] for name in visible(schemas[0])})

    class Shuffled(Labelled):
        def routing(self):
            return (wl.ByKey(("lon",)),)

    rows = wl.read(ROWS)
    for make, message in [
        (lambda: rows.apply(Labelled()), "labelled: to give tracks, it has to take tracks"),
        (lambda: rows.tracks().apply(Shuffled()), "routed by id"),
        (lambda: rows.tracks().apply(Bare()).collect(), "keep their hidden columns"),
        (lambda: rows.tracks().select(pl.exclude("track")).motion().collect(), "there is no column 'track'"),
        (lambda: rows.apply(len), "it takes a wl.Operator"),
        (lambda: rows.union(wl.read(ROWS, crs="local")), "flat site"),
    ]:
        with pytest.raises(wl.WakelineError, match=message):
            make()
    with pytest.raises(AttributeError, match="this is a stream of periods"):
        rows.tracks().stops("1km", "1min").motion()
