"""A forest of k-d trees over balls, one tree for each run of rows. A point is a ball of radius zero."""

from typing import NamedTuple

import numpy as np

from wakeline.kernel import Array, inlined, kernel

DEEPEST = 64
LEAF_SIZE = 12
_NODE = np.dtype(
    [
        *[(name, np.float64, 3) for name in ("low", "high")],
        *[(name, np.int32) for name in ("first", "end", "child", "least_owner", "most_owner", "depth")],
    ],
    align=True,
)


class Forest(NamedTuple):
    nodes: Array
    """The roots come first. A node's children are `child` and the next; a leaf has 0 there."""
    order: Array
    """Row numbers. Each node has those from its `first` to its `end`."""
    balls: Array
    """Each row's x, y, z and radius."""
    owners: Array
    """Each row's object."""


def plant(balls: Array, owners: Array, bounds: Array) -> Forest:
    """Tree `n` holds the rows from `bounds[n]` to `bounds[n + 1]`."""
    trees = len(bounds) - 1
    nodes = np.empty(trees + 2 * len(balls), _NODE)
    nodes["first"][:trees], nodes["end"][:trees] = bounds[:-1], bounds[1:]
    nodes["depth"][:trees] = 0
    order = np.arange(len(balls), dtype=np.uint32)
    return Forest(nodes[: _grow(nodes, trees, order, balls, owners)], order, balls, owners)


@inlined
def squared_gap(node: Array, x: float, y: float, z: float) -> float:
    """From a point to a node's box."""
    low, high = node["low"], node["high"]
    dx, dy, dz = max(low[0] - x, x - high[0], 0.0), max(low[1] - y, y - high[1], 0.0), max(low[2] - z, z - high[2], 0.0)
    return dx * dx + dy * dy + dz * dz


@inlined
def boxes_meet(a: Array, b: Array) -> bool:
    meet = True
    for axis in range(3):
        meet &= (a["low"][axis] <= b["high"][axis]) & (b["low"][axis] <= a["high"][axis])
    return meet


@kernel
def _grow(nodes: Array, count: int, order: Array, balls: Array, owners: Array) -> int:
    """Split each node at its rows' mean, which takes one pass and tends to fall between crowds. Gives the nodes."""
    at = 0
    while at < count:
        node = nodes[at]
        first, end = node["first"], node["end"]
        west = south = bottom = np.inf
        east = north = top = -np.inf
        sum_x = sum_y = sum_z = 0.0
        least = most = owners[order[first]]
        for place in range(np.uint64(first), np.uint64(end)):
            row = order[place]
            x, y, z, radius = balls[row, 0], balls[row, 1], balls[row, 2], balls[row, 3]
            west, south, bottom = min(west, x - radius), min(south, y - radius), min(bottom, z - radius)
            east, north, top = max(east, x + radius), max(north, y + radius), max(top, z + radius)
            sum_x, sum_y, sum_z = sum_x + x, sum_y + y, sum_z + z
            least, most = min(least, owners[row]), max(most, owners[row])
        node["low"][0], node["low"][1], node["low"][2] = west, south, bottom
        node["high"][0], node["high"][1], node["high"][2] = east, north, top
        node["least_owner"], node["most_owner"], node["child"] = least, most, 0
        if end - first > LEAF_SIZE:
            x, y, z = east - west, north - south, top - bottom
            axis, total = (0, sum_x) if x >= max(y, z) else (1, sum_y) if y >= z else (2, sum_z)
            middle = _partition(order, balls, axis, first, end, total / (end - first))
            if not first < middle < end or node["depth"] >= DEEPEST // 2:
                middle = (first + end) // 2
            nodes[count]["depth"] = nodes[count + 1]["depth"] = node["depth"] + 1
            nodes[count]["first"], nodes[count]["end"] = first, middle
            nodes[count + 1]["first"], nodes[count + 1]["end"] = middle, end
            node["child"] = count
            count += 2
        at += 1
    return count


@inlined
def _partition(order: Array, balls: Array, axis: int, first: int, end: int, pivot: float) -> int:
    """Put first the rows that are before `pivot` along the axis, and give where they end. No branch is taken."""
    middle = np.uint64(first)
    for place in range(np.uint64(first), np.uint64(end)):
        row = order[place]
        order[place], order[middle] = order[middle], row
        middle += np.uint64(balls[row, axis] < pivot)
    return np.int64(middle)  # type: ignore[return-value]
