"""Stops and trips worked out fix by fix from their definitions, with pyproj's geodesics, and tracks to try them on."""

from itertools import pairwise

import numpy as np
from harness import seconds
from pyproj import Geod

WGS84 = Geod(ellps="WGS84")


def metres(a, b):
    """Between two (seconds, lon, lat)."""
    return WGS84.inv(a[1], a[2], b[1], b[2])[2]


def centre(points):
    east = np.mean([(lon - points[0][1] + 180) % 360 - 180 for _, lon, _ in points])
    return None, (points[0][1] + east + 180) % 360 - 180, np.mean([lat for *_, lat in points])


def stops(points, radius, lasting, forgiving=True, max_gap=1800):
    """For each stop, the numbers of its first and last fix, and the fixes that count toward its place."""

    def near(place, n):
        return n < len(points) and metres(place, points[n]) <= radius

    def stray(place, n):
        return near(place, n + 1) and points[n + 1][0] - points[n - 1][0] <= 180

    def waking(n):
        before, fix, after = points[n - 1 : n + 2]
        silence, step = fix[0] - before[0], after[0] - fix[0]
        slow = metres(before, fix) / silence < 0.1 * metres(fix, after) / step
        return silence >= lasting and step <= max_gap and metres(before, fix) < 1000 and slow

    def belongs(place, n):
        excusable = forgiving and n + 1 < len(points) and near(place, n - 1)
        return near(place, n) or (excusable and (stray(place, n) or waking(n)))

    found, first = [], 0
    while first < len(points):
        anchor = points[first]
        last = next((n for n in range(first, len(points)) if points[n][0] - anchor[0] >= lasting), None)
        if last is None or not all(belongs(anchor, n) for n in range(first, last + 1)):
            first += 1
            continue
        last += not near(anchor, last) and stray(anchor, last)
        members = [points[n] for n in range(first, last + 1) if near(anchor, n)]
        while belongs(centre(members), last + 1):
            last += 1
            members += [points[last]] * near(centre(members), last)
        found.append((first, last, members))
        first = last + 1
    return found


def trips(points, radius, lasting, max_gap, forgiving):
    """Each trip's fixes: the runs of segments that are in no stop and are no gap."""
    stopped = {n for first, last, _ in stops(points, radius, lasting, forgiving) for n in range(first, last)}
    found = []
    for n, (a, b) in enumerate(pairwise(points)):
        if n not in stopped and b[0] - a[0] <= max_gap:
            found[-1].append(b) if found and found[-1][-1] == a else found.append([a, b])
    return found


def wanderers(seed, lon=10.0, lat=55.0, count=4, fixes=150):
    """Objects that by turns stand, creep and sail, with jitter, and now and then fall silent for an hour."""
    random, fleet = np.random.default_rng(seed), {}
    for name in "abcdefgh"[:count]:
        steps = np.where(random.random(fixes) < 0.03, 3600, random.integers(5, 120, fixes))
        velocity = np.repeat(random.normal(0, 1, (fixes, 2)) * random.choice([0, 0, 0.2, 3], (fixes, 1)), 12, axis=0)
        way = np.cumsum(velocity[:fixes] * np.minimum(steps, 120)[:, None], axis=0) + random.normal(0, 15, (fixes, 2))
        lons = (lon + way[:, 0] / 111_000 / np.cos(np.radians(lat)) + 180) % 360 - 180
        fleet[name] = list(
            zip(steps.cumsum().tolist(), lons.tolist(), (lat + way[:, 1] / 111_000).tolist(), strict=True)
        )
    return fleet


def periods(rows):
    """(start, end, ended) in seconds."""
    return list(zip(seconds(rows["start_time"]), seconds(rows["end_time"]), rows["ended"], strict=True))


def kalman(points, noise, drift, initial_speed, step_variance):
    """The textbook filter, with matrices, in metres round the first fix."""
    scale = np.radians(6_371_000) * np.array([np.cos(np.radians(points[0][2])), 1])
    origin, see = np.array(points[0][1:]), np.eye(2, 4)
    state, variance, places = np.zeros(4), np.diag(np.repeat([noise, initial_speed], 2) ** 2.0), [origin]
    for before, fix in pairwise(points):
        dt = fix[0] - before[0]
        move = np.kron([[1, dt], [0, 1]], np.eye(2))
        wander = drift**2 * np.kron([[dt**3 / 3, dt**2 / 2], [dt**2 / 2, dt]], np.eye(2)) + step_variance * np.eye(4)
        state, variance = move @ state, move @ variance @ move.T + wander
        gain = variance @ see.T @ np.linalg.inv(see @ variance @ see.T + noise**2 * np.eye(2))
        state = state + gain @ ((fix[1:] - origin) * scale - see @ state)
        variance = (np.eye(4) - gain @ see) @ variance
        places.append(origin + state[:2] / scale)
    return places
