"""Finding the legs that are close in both place and time.

Space is cut into cubes of several sizes, each eight times the last, and the largest are the regions. A leg is
filed in the smallest cubes that are as wide as its ball. Each cube lists its legs newest first, so a new leg
looks back just as far as its own start, and every two legs are paired once: when the second of them is filed.
"""

import math
from typing import NamedTuple

import numpy as np

from wakeline.kernel import Array, borrowing, borrowing_inlined
from wakeline.operators.proximity.records import SECOND_FLEET
from wakeline.units import BEGINNING

UNITS_PER_METRE = 16
PAIRS_AT_ONCE = 8192
MOST_CUBES_PER_LEG = 8 * 6

CUBE = np.dtype([("name", np.int64), ("latest", np.int64, 2), ("newest", np.uint32, 2)])
"""A place in a hash table. A cube has two lists: its own legs, and the smaller legs inside it."""
ENTRY = np.dtype([("latest", np.int64), ("next", np.uint32), ("leg", np.uint32)])
"""A link in a list. No leg from `next` on ends after `latest`, so a search can stop without looking there."""

_LEVEL_STEP = 3
_FINEST_LEVEL = 7  # 8 m
_SMALLEST_REGION = 17  # 8 km
_HALF_THE_GLOBE = 20_100_000.0
_ROUNDING = 0.25


class Grid(NamedTuple):
    """A cube of level `n` is `2 ** n` units wide."""

    finest: int
    region: int
    margin: float
    """The metres that each ball reaches beyond its leg."""


def grid_for(within: float) -> Grid:
    margin = 0.5 * min(within, _HALF_THE_GLOBE) + _ROUNDING
    finest = max(_FINEST_LEVEL, math.ceil(math.log2(12 * margin * UNITS_PER_METRE)))
    steps = max(1, math.ceil((_SMALLEST_REGION - finest) / _LEVEL_STEP))
    return Grid(finest, finest + steps * _LEVEL_STEP, margin)


@borrowing_inlined
def cube_name(x: int, y: int, z: int, level: int) -> int:
    """Never 0, which marks a free place in the table."""
    return (x * 0x2545F4914F6CDD1D + y * 0x5851F42D4C957F2D + z * 0x3C6EF372FE94F82B + level * 0x14057B7EF767814F) | 1


@borrowing_inlined
def _place_of(cubes: Array, name: int) -> int:
    mask = len(cubes) - 1
    at = name >> 32 & mask
    while cubes[np.uint64(at)]["name"] != name and cubes[np.uint64(at)]["name"]:
        at = (at + 1) & mask
    return np.uint64(at)  # type: ignore[return-value]


@borrowing
def move_cubes(old: Array, horizon: int, new: Array) -> None:
    """Copy the cubes that list a leg which reaches the horizon."""
    for at in range(len(old)):
        if old[at]["name"] and max(old[at]["latest"][0], old[at]["latest"][1]) >= horizon:
            new[_place_of(new, old[at]["name"])] = old[at]


@borrowing_inlined
def _touched(centre: int, reach: int, upper: int, region: int, level: int) -> tuple[int, int]:
    """The first and last cube along one axis that a ball touches within its copy's region."""
    edge = ((centre - reach >> region) + upper) << region
    return max(centre - reach, edge) >> level, min(centre + reach, edge + (1 << region) - 1) >> level


@borrowing
def file_legs(
    legs: Array,
    counts: Array,
    limits: tuple[int, int, int],
    cubes: Array,
    entries: Array,
    levels: tuple[int, int],
    search: bool,
    two_fleets: bool,
    pairs: Array,
) -> tuple[int, int]:
    """File legs until one of the `counts` of legs, cubes and entries is at its limit, or there are enough pairs.

    Gives the number of pairs, and the latest time of the legs. Both `legs` and `entries` are rings.
    """
    (finest, region), ring, latest_leg, found = levels, len(entries) - 1, BEGINNING, 0
    filed, named, used = counts[0], counts[1], counts[2]
    while filed < limits[0] and named < limits[1] and used < limits[2] and found < PAIRS_AT_ONCE:
        number = np.uint64(filed & (len(legs) - 1))
        leg, first_found = legs[number], found
        x, y, z, reach = leg["x"], leg["y"], leg["z"], leg["reach"]
        after, until, corner, key = leg["after"], leg["until"], leg["corner"], leg["key"]
        partners = (leg["flags"] & SECOND_FLEET) ^ (SECOND_FLEET if two_fleets else 0)
        filed, latest_leg, own = filed + 1, max(latest_leg, until), finest
        while 2 * reach > 1 << own:
            own += _LEVEL_STEP
        for level in range(own, region + 1, _LEVEL_STEP):
            x0, x1 = _touched(x, reach, corner & 1, region, level)
            y0, y1 = _touched(y, reach, corner >> 1 & 1, region, level)
            z0, z1 = _touched(z, reach, corner >> 2, region, level)
            straddled = step = (x1 - x0) | (y1 - y0) << 1 | (z1 - z0) << 2
            while True:
                cx, cy, cz = x0 + (step & 1), y0 + (step >> 1 & 1), z0 + (step >> 2)
                name = cube_name(cx, cy, cz, level)
                cube = cubes[_place_of(cubes, name)]
                if not cube["name"]:
                    cube["name"], cube["latest"][0], cube["latest"][1] = name, BEGINNING, BEGINNING
                    named += 1
                for kind in range(np.uint64(search * (1 + (level == own and own > finest)))):
                    latest, at = cube["latest"][kind], cube["newest"][kind]
                    while latest > after:
                        entry = entries[np.uint64(at & ring)]
                        other, latest, at = legs[entry["leg"]], entry["latest"], entry["next"]
                        dx, dy, dz, apart = other["x"] - x, other["y"] - y, other["z"] - z, other["reach"] + reach
                        if dx * dx + dy * dy + dz * dz > apart * apart:
                            continue
                        pairs[np.uint64(found), 0], pairs[np.uint64(found), 1] = number, entry["leg"]
                        found += (
                            (other["until"] > after)
                            & (other["after"] < until)
                            & (other["key"] != key)
                            & (other["flags"] & SECOND_FLEET == partners)
                            # Two balls may share several cubes. The lowest of those owns the pair.
                            & (max(x - reach, other["x"] - other["reach"]) >> level == cx)
                            & (max(y - reach, other["y"] - other["reach"]) >> level == cy)
                            & (max(z - reach, other["z"] - other["reach"]) >> level == cz)
                        )
                home, entry = np.uint64(level > own), entries[np.uint64(used & ring)]
                entry["leg"], entry["latest"], entry["next"] = number, cube["latest"][home], cube["newest"][home]
                cube["latest"][home], cube["newest"][home] = max(entry["latest"], until), used
                used += 1
                if not step:
                    break
                step = (step - 1) & straddled
        # Oldest first, so that each stretch finds the one before it.
        for swap in range((found - first_found) // 2):
            early, late = np.uint64(first_found + swap), np.uint64(found - 1 - swap)
            pairs[early, 1], pairs[late, 1] = pairs[late, 1], pairs[early, 1]
    counts[0], counts[1], counts[2] = filed, named, used
    return found, latest_leg
