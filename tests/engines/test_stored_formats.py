"""What a release stored has to open in every later one. Never change the archives or their jobs: add new ones.

Each archive holds the checkpoint and the output folders of a job that was killed half-way through its input.
"""

import shutil
from pathlib import Path

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import wakeline as wl
from wakeline.demo import HARBOUR, ZONES

STORED = Path(__file__).with_name("format_1")


def afternoon():
    return wl.read(pl.read_parquet(HARBOUR).slice(20_000, 2400).with_columns(note=pl.lit("x")))


def movement():
    tracks = afternoon().tracks()
    return {
        "motion/": tracks.motion().select("id", "time", "odometer_m"),
        "crossings/": tracks.geofence(ZONES, keep=["note"]),
        "visits/": tracks.visits(ZONES),
        "encounters/": tracks.encounters("200m"),
        "stops/": tracks.stops("100m", "5min"),
        "trips/": tracks.trips("100m", "5min"),
        "gaps/": tracks.gaps("10min"),
        "crossings.parquet": tracks.geofence(ZONES),
    }


def dataflow():
    rows = afternoon()
    keyed = rows.key_by("mmsi")
    return {
        "sliding/": keyed.window(wl.sliding("30min", every="10min")).agg(pl.len(), pl.max("lat")),
        "sessions/": keyed.window(wl.session("5min")).agg(pl.median("lat")),
        "running/": keyed.fold(north=pl.max("lat")).select("mmsi", "time", "north"),
        "pairs/": rows.interval_join(rows, on="mmsi", before="70s", after="0s").select("mmsi", "time", "time_right"),
    }


@pytest.mark.parametrize("job", [movement, dataflow])
def test_a_checkpoint_of_format_1_resumes(job, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.unpack_archive(STORED / f"{job.__name__}.zip")
    assert list(Path().glob("*/*.parquet"))
    summary = wl.run(job(), checkpoints="state", parallelism=3)
    assert (summary.status, summary.read) == ("finished", 2400)
    for to, stream in job().items():
        found = pl.read_parquet(to + "*.parquet" if to.endswith("/") else to)
        assert_frame_equal(found, stream.collect(), check_row_order=False, check_exact=True)
