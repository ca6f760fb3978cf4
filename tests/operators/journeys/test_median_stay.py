import runpy
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
import pytest
from harness import fixes, strip

EXAMPLE = Path(__file__).parents[3] / "examples" / "median_stay.py"
HOUR = 3600


def test_the_median_stay_per_ship_type_and_port_from_a_month_of_daily_files(tmp_path):
    random, ships, stays = np.random.default_rng(0), [], {}
    for mmsi, kind in enumerate([70, 70, 80], 219_000_001):
        # It crosses the port's edge halfway through its first step, and again halfway through its last.
        way, time = [], 0
        while time < 27 * 24 * HOUR:
            port, hours = random.integers(2), random.integers(1, 40).item()
            berth = [(time + 600 + 1200 * n, port + 0.01, 0) for n in range(3 * hours + 1)]
            way += [(time, port - 0.01, 0), *berth, (berth[-1][0] + 600, port - 0.01, 0)]
            stays.setdefault((["east", "west"][1 - port], kind), []).append(hours + 1 / 6)
            time = way[-1][0] + 5 * HOUR
        # The type comes with the first report only, and the last visit's end is never seen.
        rows = fixes(*way, (time, -0.01, 0), (time + 600, 0.01, 0), (time + 1800, 0.01, 0), id=mmsi)
        ships.append(rows.rename({"id": "MMSI"}).with_columns(VesselType=pl.when(pl.row_index() == 0).then(kind)))
    for (day,), rows in pl.concat(ships).sort("time").group_by(pl.col("time").dt.date()):
        rows.write_csv(tmp_path / f"AIS_{day}.csv")

    ports = {"west": strip(0, 0.02), "east": strip(1, 1.02)}
    found = runpy.run_path(EXAMPLE)["median_stays"](str(tmp_path / "AIS_*.csv"), ports)
    assert found.rows() == [(*key, len(each), pytest.approx(median(each))) for key, each in sorted(stays.items())]
