"""How far each input is settled, given how far each of its feeds is."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from wakeline.units import BEGINNING, END


@dataclass
class FeedTime:
    """What a feed's last delivery said."""

    input: int
    watermark: int = BEGINNING
    latest: int = BEGINNING
    idle: bool = False
    """It holds no other feed back: it is silent, or is live with no event time."""


def input_watermarks(feeds: Iterable[FeedTime], earlier: Mapping[int, int]) -> dict[int, int]:
    """An input follows the slowest of its busy feeds, and with none, the slowest in the job.

    When every feed is idle, time moves to just past the latest accepted row, and waits. It never goes back.
    """
    feeds = list(feeds)
    unfinished = [feed for feed in feeds if feed.watermark < END]
    busy = [feed for feed in unfinished if not feed.idle]
    latest = max((feed.latest for feed in feeds), default=BEGINNING)
    elsewhere = min((feed.watermark for feed in busy), default=latest + 1 if latest > BEGINNING else BEGINNING)
    watermarks = {}
    for number, before in earlier.items():
        own = (feed.watermark for feed in busy if feed.input == number)
        over = not any(feed.input == number for feed in unfinished)
        watermarks[number] = END if over else max(before, min(own, default=elsewhere))
    return watermarks
