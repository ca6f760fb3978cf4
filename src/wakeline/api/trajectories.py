"""Tracks as MEOS values."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wakeline.api.base import Names, TracksBase, as_names
from wakeline.api.windows import Window, as_grid

if TYPE_CHECKING:
    from wakeline.api.stream import Stream


class Trajectories(TracksBase):
    def trajectories(self, window: Window, *, geodetic: bool = True, keep: Names | None = None) -> Stream:
        """Each track's way through each window, as the WKB of a MEOS sequence.

        It is cut at gaps and interpolated at the window's edges, so lengths add up over windows.

        Args:
            window: A duration such as 10min, or a tumbling or sliding window.
            geodetic: Make a tgeogpoint, which measures in metres. Otherwise it is a tgeompoint in degrees, which
                MEOS can restrict to zones and boxes.
            keep: Input columns to keep on each trajectory.

        >>> harbour.tracks().trajectories("10min").collect().columns
        ['id', 'track', 'window_start', 'window_end', 'trajectory']
        """
        from wakeline.operators.trajectories import Trajectories

        grid = as_grid(window, "trajectories")
        return self._keeping(keep)._then(Trajectories(grid, self._limits.max_gap, geodetic, as_names(keep)))
