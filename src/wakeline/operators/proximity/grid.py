"""Finding the legs that are close in both place and time.

Space is cut into cubes of several sizes, each eight times the last, and the largest are the regions. A leg is
filed in the smallest cubes that are as wide as its ball. Each cube lists its legs newest first, so a new leg
looks back just as far as its own start, and every two legs are paired once: when the second of them is filed.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from wakeline.kernel import Array, inlined, kernel
from wakeline.operators.proximity.records import LEG, SECOND_FLEET, resized
from wakeline.state.rows import RowStore
from wakeline.units import BEGINNING

UNITS_PER_METRE = 16

_LEVEL_STEP = 3
_FINEST_LEVEL = 7  # 8 m
_SMALLEST_REGION = 17  # 8 km
_HALF_THE_GLOBE = 20_100_000.0
_ROUNDING = 0.25
_PAIRS_AT_ONCE = 8192
_MOST_ENTRIES_PER_LEG = 8 * 6
_ENTRY = np.dtype([("latest", np.int64), ("list", np.int64), ("leg", np.uint32), ("next", np.uint32)])


class Grid(NamedTuple):
    """A cube of level `n` is `2 ** n` units wide."""

    finest: int
    region: int
    margin: float
    """The metres that each ball reaches beyond its leg."""


def grid_for(within: float) -> Grid:
    margin = 0.5 * min(within, _HALF_THE_GLOBE) + _ROUNDING
    finest = max(_FINEST_LEVEL, math.ceil(math.log2(6 * margin * UNITS_PER_METRE)))
    steps = max(1, math.ceil((_SMALLEST_REGION - finest) / _LEVEL_STEP))
    return Grid(finest, finest + steps * _LEVEL_STEP, margin)


class LegIndex:
    """The legs that a later one may still overlap. `labels` has a row for each, under the same number."""

    def __init__(self, within: float, two_fleets: bool, labels: pl.Schema) -> None:
        self._grid, self._two_fleets = grid_for(within), two_fleets
        self.labels = RowStore(labels)
        self.legs = np.empty(0, LEG)
        self.count = self.paired = 0
        self.horizon = BEGINNING
        """No leg to come covers a time before this."""
        self._entries = np.zeros(1024, _ENTRY)
        self._clear_lists()

    def add(self, legs: Array, labels: pl.DataFrame, paired: bool = False) -> None:
        """Legs that were `paired` before a restart have to be added first."""
        if self.count + len(legs) > len(self.legs):
            self._make_room(len(legs))
        self.legs[self.count : self.count + len(legs)].view(np.int64)[:] = legs.view(np.int64)
        self.labels.add(labels)
        self.count += len(legs)
        self.paired = self.count if paired else self.paired

    def needed(self) -> Array:
        """The numbers of the legs that are yet to be paired, or that a later one may overlap."""
        needed = self.legs["until"][: self.count] >= self.horizon
        needed[self.paired :] = True
        return np.flatnonzero(needed)

    def new_pairs(self) -> Iterator[Array]:
        """Pairs of leg numbers, roughly in time order. Each array is overwritten by the next."""
        if self.paired < self.count:
            yield from self._file_up_to(self.paired, search=False)
            yield from self._file_up_to(self.count, search=True)
            self.paired = self.count

    def _file_up_to(self, end: int, search: bool) -> Iterator[Array]:
        if self._filed == end:
            return
        order = self.legs["until"][self._filed : end].argsort(kind="stable") + self._filed
        grid, done = self._grid, 0
        while done < len(order):
            if self._used + _MOST_ENTRIES_PER_LEG > len(self._entries):
                self._entries = resized(self._entries[: self._used], 2 * len(self._entries))
            lists = (self._heads, self._entries, grid.finest, grid.region)
            done, self._used, found = _file(
                self.legs, order, done, lists, self._used, search, self._two_fleets, self._pairs
            )
            if found:
                yield self._pairs[:found]
        self._filed = end

    def _make_room(self, incoming: int) -> None:
        needed = self.needed()
        legs = np.empty(4 * len(needed) + 2 * incoming + 1024, LEG)
        self.legs.take(needed, out=legs[: len(needed)], mode="clip")
        self.labels.restore(self.labels.take(needed))
        self.legs, self.paired, self.count = legs, len(needed) - (self.count - self.paired), len(needed)
        self._clear_lists()

    def _clear_lists(self) -> None:
        """Entry 0 ends every list, being older than any leg."""
        self._heads = np.zeros(1 << len(self.legs).bit_length(), np.uint32)
        self._entries["latest"][0] = BEGINNING
        self._used, self._filed = 1, 0
        self._pairs = np.empty((_PAIRS_AT_ONCE + len(self.legs), 2), np.uint32)


@inlined
def cell_name(x: int, y: int, z: int, kind: int) -> int:
    return x * 0x2545F4914F6CDD1D + y * 0x5851F42D4C957F2D + z * 0x3C6EF372FE94F82B + kind * 0x14057B7EF767814F


@inlined
def _cubes(centre: int, reach: int, upper: int, region: int, level: int) -> tuple[int, int]:
    """The first and last cube along one axis that a ball touches within its copy's region."""
    edge = ((centre - reach >> region) + upper) << region
    return max(centre - reach, edge) >> level, min(centre + reach, edge + (1 << region) - 1) >> level


@kernel
def _file(
    legs: Array,
    order: Array,
    start: int,
    lists: tuple[Array, Array, int, int],
    used: int,
    search: bool,
    two_fleets: bool,
    pairs: Array,
) -> tuple[int, int, int]:
    """File legs until the entries or the pairs run short. Gives the legs done, the entries used and the pairs found.

    A cube has two lists: its own legs, and the smaller ones inside it. Lists may share a head, as in a hash table.
    """
    heads, entries, finest, region = lists
    mask, found = len(heads) - 1, 0
    latest = entries[used - 1]["latest"]
    for position in range(start, len(order)):
        if found > _PAIRS_AT_ONCE or used + _MOST_ENTRIES_PER_LEG > len(entries):
            return position, used, found
        number = np.uint64(order[position])
        leg, first_found = legs[number], found
        x, y, z, reach = np.int64(leg["x"]), np.int64(leg["y"]), np.int64(leg["z"]), np.int64(leg["reach"])
        after, until, corner, key = leg["after"], leg["until"], leg["corner"], leg["key"]
        partners = (leg["flags"] & SECOND_FLEET) ^ (SECOND_FLEET if two_fleets else 0)
        latest = max(latest, until)
        own = finest
        while 2 * reach > 1 << own:
            own += _LEVEL_STEP
        for level in range(own, region + 1, _LEVEL_STEP):
            x0, x1 = _cubes(x, reach, corner & 1, region, level)
            y0, y1 = _cubes(y, reach, corner >> 1 & 1, region, level)
            z0, z1 = _cubes(z, reach, corner >> 2, region, level)
            straddled = cube = (x1 - x0) | (y1 - y0) << 1 | (z1 - z0) << 2
            while True:
                cx, cy, cz = x0 + (cube & 1), y0 + (cube >> 1 & 1), z0 + (cube >> 2)
                for smaller in range(search * (1 + (level == own and own > finest))):
                    name = cell_name(cx, cy, cz, 2 * level + smaller)
                    entry = entries[heads[np.uint64(name >> 32 & mask)]]
                    while entry["latest"] > after:
                        other = legs[entry["leg"]]
                        dx, dy, dz, apart = other["x"] - x, other["y"] - y, other["z"] - z, other["reach"] + reach
                        if (
                            dx * dx + dy * dy + dz * dz <= apart * apart
                            and (entry["list"] == name)
                            & (other["until"] > after)
                            & (other["after"] < until)
                            & (other["key"] != key)
                            & (other["flags"] & SECOND_FLEET == partners)
                            # Two balls may share several cubes. The lowest of those owns the pair.
                            & (max(x - reach, other["x"] - other["reach"]) >> level == cx)
                            & (max(y - reach, other["y"] - other["reach"]) >> level == cy)
                            & (max(z - reach, other["z"] - other["reach"]) >> level == cz)
                        ):
                            pairs[np.uint64(found), 0], pairs[np.uint64(found), 1] = number, entry["leg"]
                            found += 1
                        entry = entries[entry["next"]]
                name = cell_name(cx, cy, cz, 2 * level + (level > own))
                head, entry = np.uint64(name >> 32 & mask), entries[np.uint64(used)]
                entry["latest"], entry["list"], entry["leg"], entry["next"] = latest, name, number, heads[head]
                heads[head] = used
                used += 1
                if not cube:
                    break
                cube = (cube - 1) & straddled
        for swap in range((found - first_found) // 2):
            early, late = np.uint64(first_found + swap), np.uint64(found - 1 - swap)
            pairs[early, 1], pairs[late, 1] = pairs[late, 1], pairs[early, 1]
    return len(order), used, found
