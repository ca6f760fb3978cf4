"""The nearest objects to each, where an object is a set of places and two are as near as their nearest places."""

import math

import numpy as np

from wakeline.geometry.approach import earth_centred
from wakeline.geometry.box_tree import DEEPEST, Forest, squared_gap
from wakeline.geometry.geodesy import distance
from wakeline.kernel import Array, inlined, kernel

ALL = 2**62
"""As `k`: every neighbour, in no particular order."""

_FLATTEST_RADIUS = 6_400_000.0


@kernel
def as_points(lon: Array, lat: Array) -> Array:
    balls = np.empty((len(lon), 4))
    for row in range(len(lon)):
        balls[row, 0], balls[row, 1], balls[row, 2] = earth_centred(lon[row], lat[row])
        balls[row, 3] = 0.0
    return balls


@inlined
def _at_least(chord2: float) -> float:
    """No geodesic over this chord is shorter, rounding included."""
    return max(0.0, math.sqrt(chord2) * (1.0 - 1e-7 + chord2 * (1 / (24 * _FLATTEST_RADIUS**2))) - 1e-7)


@kernel
def find_neighbours(
    forest: Forest,
    places: tuple[Array, Array],
    objects: tuple[Array, Array, Array],
    rule: tuple[int, float, bool],
    start: int,
    found: tuple[Array, Array, Array],
) -> tuple[int, int]:
    """List neighbours for the objects from `start`, until there is no room. Gives the objects done and the entries.

    `objects` has each one's first row (and then the number of rows), its tree, and a number for its id. `rule` is
    k, the greatest distance, and whether to list each pair once, with k counting for a whole tree. `found` takes
    distances and pairs, as `a << 32 | b`, nearest first; its last array is scratch, with a place for each object.
    """
    nodes, order, balls, owners = forest
    (lon, lat), (firsts, trees, ids), (k, within, once), (lengths, pairs, slots) = places, objects, rule, found
    stack, gaps = np.empty(DEEPEST, np.int32), np.empty(DEEPEST)
    base = count = 0
    for a in range(start, len(trees)):
        root = nodes[trees[a]]
        if a == root["least_owner"] or not once or k == ALL:
            others = root["most_owner"] - root["least_owner"]
            if count + min(k, others * (others + 1) // 2 if once and k != ALL else others) > len(pairs):
                return a, count
            base = count
        for row in range(firsts[a], firsts[a + 1]):
            if row > firsts[a] and lon[row] == lon[row - 1] and lat[row] == lat[row - 1]:
                continue
            x, y, z = balls[row, 0], balls[row, 1], balls[row, 2]
            stack[0], gaps[0], depth = trees[a], 0.0, 1
            while depth:
                depth -= 1
                node, gap = nodes[stack[depth]], gaps[depth]
                least = node["least_owner"]
                if (
                    gap > within
                    or (once and node["most_owner"] <= a)
                    or (count - base == k and (gap, a << 32 | least) > (lengths[count - 1], pairs[count - 1]))
                ):
                    continue
                if least == node["most_owner"]:
                    slot = slots[least]
                    if ids[least] == ids[a] or (
                        slot < count and pairs[slot] == a << 32 | least and lengths[slot] <= gap
                    ):
                        continue
                if near := node["child"]:
                    far = near + 1
                    near_gap, far_gap = squared_gap(nodes[near], x, y, z), squared_gap(nodes[far], x, y, z)
                    if (far_gap, nodes[far]["least_owner"]) < (near_gap, nodes[near]["least_owner"]):
                        near, far, near_gap, far_gap = far, near, far_gap, near_gap
                    stack[depth], gaps[depth] = far, _at_least(far_gap)
                    stack[depth + 1], gaps[depth + 1] = near, _at_least(near_gap)
                    depth += 2
                    continue
                for place in range(np.uint64(node["first"]), np.uint64(node["end"])):
                    other = order[place]
                    b = owners[other]
                    if ids[b] == ids[a] or (once and b < a):
                        continue
                    pair, slot = a << 32 | b, np.int64(slots[b])
                    listed, full = slot < count and pairs[slot] == pair, count - base == k
                    slot = slot if listed else count - 1 if full else count
                    to_beat = (lengths[slot], pairs[slot]) if listed or full else (within, ALL)
                    dx, dy, dz = balls[other, 0] - x, balls[other, 1] - y, balls[other, 2] - z
                    if (_at_least(dx * dx + dy * dy + dz * dz), pair) >= to_beat:
                        continue
                    # Always from the earlier row, so that both objects get the same bits.
                    one, two = min(row, np.int64(other)), max(row, np.int64(other))
                    length = distance(lon[one], lat[one], lon[two], lat[two])
                    if (length, pair) >= to_beat:
                        continue
                    count = max(count, slot + 1)
                    while k != ALL and slot > base and (length, pair) < (lengths[slot - 1], pairs[slot - 1]):
                        lengths[slot], pairs[slot] = lengths[slot - 1], pairs[slot - 1]
                        if pairs[slot] >> 32 == a:
                            slots[pairs[slot] & 0xFFFFFFFF] = slot
                        slot -= 1
                    lengths[slot], pairs[slot], slots[b] = length, pair, slot
    return len(trees), count
