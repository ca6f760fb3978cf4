"""Feeds that are read in one process and timed in another. The conductor sees their clocks, but not their rows."""

import pickle
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from wakeline.contracts.source import Position
from wakeline.engines.flink.link import Peer
from wakeline.engines.flink.messages import Held
from wakeline.engines.flink.shipping import pack
from wakeline.engines.local.intake import Intake
from wakeline.errors import WakelineError
from wakeline.runtime.intake.feed import Delivery, Feed, Split
from wakeline.runtime.intake.inputs import BoundInput
from wakeline.runtime.settings import Settings

FeedKey = tuple[int, str]
"""The input's number and the feed's name."""


class Offer(NamedTuple):
    """Client to conductor: a feed that is to be read. `name` is its first split's."""

    key: FeedKey
    name: str
    packed: bytes | None
    """What a reader needs to open it, or None if the client has to."""


class FeedHost:
    """Opens and polls feeds for the conductor. In a reader, their rows wait here until their round."""

    def __init__(self, settings: Settings, scratch: Path) -> None:
        self.reader: int | None = None
        self._settings, self._scratch = settings, scratch
        self._kept: dict[FeedKey, tuple[BoundInput, list[Split]]] = {}
        self._feeds: dict[FeedKey, tuple[Feed, BoundInput]] = {}
        self._held: dict[int, tuple[Delivery, BoundInput]] = {}
        self._tickets = count()

    def offer(self, key: FeedKey, bound: BoundInput, splits: list[Split]) -> Offer:
        """A split that was opened to learn its schema stays where it is: a socket would lose rows on the way."""
        peeked = {name for _, name in bound.peeks}
        if not splits or any(split.source.in_process or split.name in peeked for split in splits):
            self._kept[key] = bound, splits
            return Offer(key, splits[0].name if splits else "", None)
        travelling = copy(bound)
        travelling.sources, travelling.peeks = (), {}
        return Offer(key, splits[0].name, pack((travelling, splits)))

    def open_feed(self, key: FeedKey, packed: bytes | None, position: Position) -> None:
        bound, splits = pickle.loads(packed) if packed else self._kept.pop(key)
        self._feeds[key] = bound.open(key[1], splits, position, self._settings, self._scratch), bound

    def poll(self, key: FeedKey) -> Delivery:
        feed, bound = self._feeds[key]
        return self._holding(feed.poll(), bound)

    def drain(self, key: FeedKey, end: bool) -> Delivery:
        feed, bound = self._feeds[key]
        return self._holding(feed.drain(end), bound)

    def ack(self, key: FeedKey, position: Position) -> None:
        self._feeds[key][0].ack(position)

    def close_feed(self, key: FeedKey) -> None:
        self._feeds.pop(key)[0].close()

    def release(self, held: Held) -> pl.DataFrame:
        rows = Intake._marked(*self._held.pop(held.ticket), held.late_before).rows
        assert rows is not None
        return rows

    def close(self) -> None:
        """For after the conductor has gone, and its calls have ended."""
        self._held.clear()
        for key in list(self._feeds):
            with suppress(Exception):
                self.close_feed(key)

    def _holding(self, delivery: Delivery, bound: BoundInput) -> Delivery:
        if self.reader is None or delivery.rows is None or not delivery.rows.height:
            return delivery
        self._held[ticket := next(self._tickets)] = delivery, bound
        return replace(delivery, rows=Held(self.reader, ticket, delivery.rows.height))  # type: ignore[arg-type]


class RemoteFeed:
    def __init__(self, host: Peer, offer: Offer, position: Position) -> None:
        self._host, self._key = host, offer.key
        host.call("open_feed", offer.key, offer.packed, position)

    def poll(self) -> Delivery:
        return self._host.call("poll", self._key)

    def drain(self, end: bool = True) -> Delivery:
        return self._host.call("drain", self._key, end)

    def ack(self, position: Position) -> None:
        self._host.call("ack", self._key, position)

    def close(self) -> None:
        with suppress(WakelineError):
            self._host.call("close_feed", self._key)


@dataclass
class OfferedInput:
    """What the intake needs of an input. `host_for` is set by the conductor."""

    label: str
    live: bool
    schema: pl.Schema
    offers: dict[str, Sequence[Offer]] = field(default_factory=dict)
    host_for: Callable[[Offer], Peer] = field(init=False)

    def __str__(self) -> str:
        return self.label

    def feeds(self) -> dict[str, Sequence[Offer]]:
        return self.offers

    def open(self, name: str, offers: Sequence[Offer], position: Position, *_: Any) -> Feed:
        return RemoteFeed(self.host_for(offers[0]), offers[0], position)


class RemoteIntake(Intake):
    @staticmethod
    def _marked(delivery: Delivery, bound: BoundInput, watermark: int) -> Delivery:
        """Rows that a reader holds are marked there."""
        rows: Any = delivery.rows
        if isinstance(rows, Held):
            return replace(delivery, rows=rows._replace(late_before=watermark))  # type: ignore[arg-type]
        return Intake._marked(delivery, bound, watermark)
