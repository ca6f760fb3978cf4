"""A height that changes at a constant rate, against a floor and a ceiling. NaN is a height that is not known."""

from wakeline.kernel import inlined

ROUNDING = 1e-9
"""Metres by which heights may differ that were equal in feet."""


@inlined
def height_along(start: float, end: float, share: float) -> float:
    """The end is exact, and is known even if the start is not."""
    return end if share >= 1.0 else start + share * (end - start)


@inlined
def shares_between(floor: float, ceiling: float, start: float, end: float) -> tuple[float, float]:
    """The first and last share of the way at which the height is within bounds. If there is none, the first is higher.

    The first is 0 only if the start is within them, and the last is 1 only if the end is.
    """
    starts_in, ends_in = floor <= start <= ceiling, floor <= end <= ceiling
    if start != start or start == end:
        return (0.0 if starts_in else 1.0), (1.0 if ends_in else 0.0)
    if not (starts_in or ends_in or start < floor <= ceiling < end or end < floor <= ceiling < start):
        return 1.0, 0.0
    near, far = (floor, ceiling) if start < end else (ceiling, floor)
    first = 0.0 if starts_in else min(max((near - start) / (end - start), 1e-15), 1.0 if ends_in else 1.0 - 1e-15)
    return first, 1.0 if ends_in else max(first, min((far - start) / (end - start), 1.0 - 1e-15))
