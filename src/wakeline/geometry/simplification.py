"""Douglas and Peucker's simplification, with each error measured between places at the same moment."""

import numpy as np

from wakeline.geometry.geodesy import lon_step, metres_per_degree
from wakeline.kernel import Array, borrowing


@borrowing
def mark_needed(fixes: Array, tolerance: float, scratch: Array, needed: Array) -> None:
    """Mark the fixes to keep, both ends among them. `scratch` has three rows, each as long as `fixes` at least."""
    times, xs, ys, end = scratch[0], scratch[1], scratch[2], len(fixes) - 1
    south = north = fixes[0].lat
    for at in range(end + 1):
        fix = fixes[at]
        times[at], ys[at], needed[at] = fix.time - fixes[0].time, fix.lat, at == 0 or at == end
        xs[at] = xs[at - 1] + lon_step(fixes[at - 1].lon, fix.lon) if at else 0.0
        south, north = min(south, fix.lat), max(north, fix.lat)
    # With the largest scales that these latitudes have, no error is measured as less than it is.
    east_scale = metres_per_degree(max(south, -north, 0.0))[0]
    north_scale = metres_per_degree(max(north, -south))[1]

    first, last = 0, end
    while first < end:
        span = times[last] - times[first]
        x_rate, y_rate = (xs[last] - xs[first]) / span, (ys[last] - ys[first]) / span
        # A step of half a turn or more would be taken the other way round.
        worst, worst_error = first, tolerance * tolerance if abs(xs[last] - xs[first]) < 180.0 else -1.0
        for at in range(np.uint64(first + 1), np.uint64(last)):
            elapsed = times[at] - times[first]
            x = (xs[at] - xs[first] - x_rate * elapsed) * east_scale
            y = (ys[at] - ys[first] - y_rate * elapsed) * north_scale
            if x * x + y * y > worst_error:
                worst, worst_error = np.int64(at), x * x + y * y  # type: ignore[assignment]
        if worst > first:
            needed[worst], last = True, worst
        else:
            first, last = last, last + 1
            while last < end and not needed[last]:
                last += 1
