"""Each fix's step, speed, course and odometer."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from wakeline.columns import KEY, LAT0, LON0, TIME, TIME0, attach
from wakeline.contracts.operator import Output, Task
from wakeline.geometry.geodesy import is_short, long_step, short_step
from wakeline.kernel import Array, kernel, view
from wakeline.operators.per_track import SegmentBySegment
from wakeline.state.table import StateTable
from wakeline.units import BEGINNING, SECOND

COLUMNS = ("step_m", "speed_mps", "course_deg", "odometer_m")


@dataclass
class Motion(SegmentBySegment):
    forget_after: int

    def bind(self, schemas: Sequence[pl.Schema]) -> pl.Schema:
        return pl.Schema({**schemas[0], **dict.fromkeys(COLUMNS, pl.Float64())})

    def open(self, task: Task) -> None:
        self._tracks = StateTable({"time": "i8", "odometer": "f8"})

    def process(self, port: int, batch: pl.DataFrame) -> Iterable[Output]:
        slots = self._tracks.slots(batch[KEY], batch["track"])
        segments = (view(batch[name]) for name in (TIME0, LON0, LAT0, TIME, "lon", "lat"))
        measures = _measure(self._tracks.rows, slots, *segments)
        yield attach(batch, *(pl.Series(*each, nan_to_null=True) for each in zip(COLUMNS, measures, strict=True)))


@kernel
def _measure(
    tracks: Array, slots: Array, time0: Array, lon0: Array, lat0: Array, time: Array, lon: Array, lat: Array
) -> tuple[Array, Array, Array, Array]:
    rows = len(time)
    step, speed, course, odometer = np.empty(rows), np.empty(rows), np.empty(rows), np.empty(rows)
    # Taking every step as short leaves these loops without branches, so they vectorise. Long ones are done again.
    long_steps = 0
    for row in range(rows):
        step[row], course[row] = short_step(lon0[row], lat0[row], lon[row], lat[row])
        long_steps += not is_short(lon0[row], lat0[row], lon[row], lat[row])
    for row in range(rows if long_steps else 0):
        if not is_short(lon0[row], lat0[row], lon[row], lat[row]):
            step[row], course[row] = long_step(lon0[row], lat0[row], lon[row], lat[row])
    for row in range(rows):
        step[row] = np.nan if time0[row] == BEGINNING else step[row]
        speed[row] = step[row] * SECOND / (time[row] - time0[row])
        course[row] = course[row] if step[row] > 0.0 else np.nan
    for row in range(rows):
        track = tracks[slots[row]]
        track.time = time[row]
        track.odometer = odometer[row] = 0.0 if time0[row] == BEGINNING else track.odometer + step[row]
    return step, speed, course, odometer
