"""A forest of k-d trees over balls, one tree for each run of rows. A point is a ball of radius zero."""

from typing import NamedTuple

import numpy as np

from wakeline.kernel import Array, inlined, kernel

DEEPEST = 64
_LEAF_SIZE = 8
_NODE = np.dtype(
    [
        *[(name, np.float64, 3) for name in ("low", "high")],
        *[(name, np.int32) for name in ("first", "end", "child", "least_owner", "most_owner")],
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
    nodes = np.empty(trees + len(balls) // 2, _NODE)
    nodes["first"][:trees], nodes["end"][:trees] = bounds[:-1], bounds[1:]
    order = np.arange(len(balls), dtype=np.uint32)
    _grow(nodes, trees, order, balls, owners)
    return Forest(nodes, order, balls, owners)


@inlined
def squared_gap(node: Array, x: float, y: float, z: float) -> float:
    """From a point to a node's box."""
    low, high = node["low"], node["high"]
    dx, dy, dz = max(low[0] - x, x - high[0], 0.0), max(low[1] - y, y - high[1], 0.0), max(low[2] - z, z - high[2], 0.0)
    return dx * dx + dy * dy + dz * dz


@kernel
def _grow(nodes: Array, count: int, order: Array, balls: Array, owners: Array) -> None:
    at = 0
    while at < count:
        node = nodes[at]
        first, end = node["first"], node["end"]
        west = south = bottom = np.inf
        east = north = top = -np.inf
        least = most = owners[order[first]]
        for place in range(np.uint64(first), np.uint64(end)):
            row = order[place]
            x, y, z, radius = balls[row, 0], balls[row, 1], balls[row, 2], balls[row, 3]
            west, south, bottom = min(west, x - radius), min(south, y - radius), min(bottom, z - radius)
            east, north, top = max(east, x + radius), max(north, y + radius), max(top, z + radius)
            least, most = min(least, owners[row]), max(most, owners[row])
        node["low"][0], node["low"][1], node["low"][2] = west, south, bottom
        node["high"][0], node["high"][1], node["high"][2] = east, north, top
        node["least_owner"], node["most_owner"], node["child"] = least, most, 0
        if end - first > _LEAF_SIZE:
            x, y, z = east - west, north - south, top - bottom
            middle = (first + end) // 2
            _select(order, balls, 0 if x >= max(y, z) else 1 if y >= z else 2, first, end - 1, middle)
            nodes[count]["first"], nodes[count]["end"] = first, middle
            nodes[count + 1]["first"], nodes[count + 1]["end"] = middle, end
            node["child"] = count
            count += 2
        at += 1


@inlined
def _select(order: Array, balls: Array, axis: int, low: int, high: int, middle: int) -> None:
    """Hoare's selection: afterwards no row before `middle` is further along the axis than one after it."""
    while low < high:
        pivot, left, right = balls[order[middle], axis], low, high
        while left <= right:
            while balls[order[np.uint64(left)], axis] < pivot:
                left += 1
            while balls[order[np.uint64(right)], axis] > pivot:
                right -= 1
            if left <= right:
                order[left], order[right] = order[right], order[left]
                left, right = left + 1, right - 1
        low, high = left if right < middle else low, right if middle < left else high
