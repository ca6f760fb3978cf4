"""The nearest objects to each, where an object is a set of places and two are as near as their nearest places."""

import math
from typing import NamedTuple

import numpy as np

from wakeline.geometry.approach import earth_centred, squared
from wakeline.geometry.box_tree import DEEPEST, Forest, squared_gap
from wakeline.geometry.geodesy import distance
from wakeline.kernel import Array, borrowing_inlined, inlined, kernel

ALL = 2**62
"""As `k`: every neighbour, in no particular order."""

_SECOND = 0xFFFFFFFF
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


class Objects(NamedTuple):
    """Objects are runs of the forest's rows."""

    lon: Array
    lat: Array
    firsts: Array
    """Each object's first row, and then the number of rows."""
    trees: Array
    ids: Array
    """Objects with the same number here are not neighbours."""


class Lists(NamedTuple):
    """Lists of neighbours, one after another, each with its nearest first."""

    lengths: Array
    pairs: Array
    """`a << 32 | b`, which also breaks ties."""
    slots: Array
    """For each object `b`, where it was last listed."""


@kernel
def find_neighbours(
    forest: Forest, objects: Objects, k: int, within: float, once: bool, start: int, lists: Lists
) -> tuple[int, int]:
    """List neighbours for the objects from `start`, until there is no room. Gives the objects done and the entries.

    With `once`, a pair is listed from its lower object only, and `k` counts for a whole tree.
    """
    stack, gaps, lon, lat = np.empty(DEEPEST, np.int64), np.empty(DEEPEST), objects.lon, objects.lat
    base = count = 0
    for a in range(start, len(objects.trees)):
        root, shared = forest.nodes[objects.trees[a]], once and k != ALL
        if a == root["least_owner"] or not shared:
            others = root["most_owner"] - root["least_owner"]
            if count + min(k, others * (others + 1) // 2 if shared else others) > len(lists.pairs):
                return a, count
            base = count
        for row in range(objects.firsts[a], objects.firsts[a + 1]):
            if row == objects.firsts[a] or lon[row] != lon[row - 1] or lat[row] != lat[row - 1]:
                count = _search(forest, objects, (k, within, once), row, lists, base, count, stack, gaps)
    return len(objects.trees), count


@borrowing_inlined
def _longest_chord(lists: Lists, base: int, count: int, k: int, within: float) -> float:
    """Nothing further than this can enter the list, rounding included."""
    return (lists.lengths[count - 1] if count - base == k else within) * (1.0 + 2e-7) + 2e-7


@borrowing_inlined
def _search(
    forest: Forest,
    objects: Objects,
    rule: tuple[int, float, bool],
    row: int,
    lists: Lists,
    base: int,
    count: int,
    stack: Array,
    gaps: Array,
) -> int:
    """Improve the list from `base` to `count` with what is near one row. Gives its new end."""
    (nodes, order, balls, owners), (k, within, once), ids = forest, rule, objects.ids
    a, x, y, z = owners[row], balls[row, 0], balls[row, 1], balls[row, 2]
    stack[0], gaps[0], depth = objects.trees[a], 0.0, 1
    reach2 = _longest_chord(lists, base, count, k, within) ** 2
    while depth:
        depth -= 1
        if gaps[depth] > reach2:
            continue
        node = nodes[stack[depth]]
        least, most = np.int64(node["least_owner"]), np.int64(node["most_owner"])
        if (once and most <= a) or (least == most and ids[least] == ids[a]):
            continue
        rival = _rival(lists, base, count, k, a << 32 | least, least == most)
        if not _beats(lists, rival, count, within, _at_least(gaps[depth]), a << 32 | least):
            continue
        if node["child"]:
            left, right = np.int64(node["child"]), np.int64(node["child"]) + 1
            left_gap, right_gap = squared_gap(nodes[left], x, y, z), squared_gap(nodes[right], x, y, z)
            # The nearer child goes on top.
            turn = (left_gap, nodes[left]["least_owner"]) <= (right_gap, nodes[right]["least_owner"])
            stack[depth + turn], gaps[depth + turn] = left, left_gap
            stack[depth + 1 - turn], gaps[depth + 1 - turn] = right, right_gap
            depth += 2
            continue
        for place in range(np.uint64(node["first"]), np.uint64(node["end"])):
            other = np.int64(order[place])
            b, chord2 = owners[other], squared((balls[other, 0] - x, balls[other, 1] - y, balls[other, 2] - z))
            if chord2 > reach2 or ids[b] == ids[a] or (once and b < a):
                continue
            slot = _rival(lists, base, count, k, a << 32 | b, True)
            if _beats(lists, slot, count, within, _at_least(chord2), a << 32 | b):
                # Always from the earlier row, so that both objects get the same bits.
                one, two = min(row, int(other)), max(row, int(other))
                length = distance(objects.lon[one], objects.lat[one], objects.lon[two], objects.lat[two])
                if _beats(lists, slot, count, within, length, a << 32 | b):
                    _enter(lists, slot if k == ALL else base, slot, length, a << 32 | b)
                    count = max(count, slot + 1)
                    reach2 = _longest_chord(lists, base, count, k, within) ** 2
    return count


@borrowing_inlined
def _rival(lists: Lists, base: int, count: int, k: int, pair: int, exact: bool) -> int:
    """The entry that a pair would replace: its own, else the last of a full list, else none, which is `count`."""
    slot = lists.slots[pair & _SECOND]
    if exact and slot < count and lists.pairs[slot] == pair:
        return int(slot)
    return count - 1 if count - base == k else count


@borrowing_inlined
def _beats(lists: Lists, slot: int, count: int, within: float, length: float, pair: int) -> bool:
    return length <= within if slot == count else (length, pair) < (lists.lengths[slot], lists.pairs[slot])


@borrowing_inlined
def _enter(lists: Lists, base: int, slot: int, length: float, pair: int) -> None:
    """Replace the entry at `slot`, and move the new one up as far as `base`."""
    lengths, pairs, slots = lists
    while slot > base and (length, pair) < (lengths[slot - 1], pairs[slot - 1]):
        lengths[slot], pairs[slot] = lengths[slot - 1], pairs[slot - 1]
        if pairs[slot] >> 32 == pair >> 32:
            slots[pairs[slot] & _SECOND] = slot
        slot -= 1
    lengths[slot], pairs[slot], slots[pair & _SECOND] = length, pair, slot
