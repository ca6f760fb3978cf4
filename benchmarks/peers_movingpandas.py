"""Print the fixes a second of one job in MovingPandas, on the workload's first vessels.

python peers_movingpandas.py JOB FOLDER
"""

import sys
import time
from datetime import timedelta
from pathlib import Path

import movingpandas as mpd
import polars as pl
from peers import fixes

STOP = {"max_diameter": 200, "min_duration": timedelta(minutes=10)}


def resample(tracks):
    for each in tracks:
        ticks = each.df.resample("5min").asfreq().index
        [each.get_position_at(tick, "interpolated") for tick in ticks if tick >= each.get_start_time()]


JOBS = {
    "stops": lambda tracks: mpd.TrajectoryStopDetector(tracks).get_stop_points(**STOP),
    "trips": lambda tracks: mpd.StopSplitter(tracks).split(**STOP).to_traj_gdf(),
    "lines": lambda tracks: mpd.ObservationGapSplitter(tracks).split(gap=timedelta(minutes=30)).to_traj_gdf(),
    "resample": resample,
    "simplify": lambda tracks: mpd.TopDownTimeRatioGeneralizer(tracks).generalize(20 / 111_000),
    "smooth": lambda tracks: mpd.KalmanSmootherCV(tracks).smooth(process_noise_std=0.2, measurement_noise_std=10),
}

if __name__ == "__main__":
    frame = fixes(Path(sys.argv[2]), 8).with_columns(pl.col("time").dt.replace_time_zone(None))
    started = time.perf_counter()
    JOBS[sys.argv[1]](mpd.TrajectoryCollection(frame.to_pandas(), "mmsi", t="time", x="lon", y="lat"))
    print(frame.height / (time.perf_counter() - started))
