"""The thread, in a job's first reader, that keeps time and starts each round."""

import socket
import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from wakeline.connectors import network
from wakeline.engines.flink.feeds import Offer, OfferedInput, RemoteIntake
from wakeline.engines.flink.link import Link, Peer, Rendezvous, accept_links, in_one_line
from wakeline.engines.flink.messages import Blueprint, Held, Mark, Progress, Round
from wakeline.engines.flink.rest import ClusterError
from wakeline.runtime.intake.feed import Delivery
from wakeline.runtime.observer import Question

_ROUNDS_IN_FLIGHT = 4
_LONGEST_WAIT = 0.1
_REPORT_EVERY = 2.0
"""Only a round tells the client how the splits stand."""


def join(conductor: Rendezvous, reader: int | None, *targets: Any) -> Peer:
    """Dial the conductor, as the reader with this number or as a task."""
    link = Link.dial(conductor, "That is another task manager: open their ports to one another.")
    link.send(reader)
    link.receive()
    return Peer(link, *targets)


class Conductor:
    """Every reader and task dials it. It never waits for the client, whose requests it takes up between two rounds."""

    def __init__(self, blueprint: Blueprint, client: Peer, secret: bytes, scratch: Path) -> None:
        self._blueprint, self._client, self._scratch = blueprint, client, scratch
        self._readers: dict[int, Peer] = {}
        self._peers: list[Peer] = []
        self._requests: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self._unfinished, self._changed, self._over = Counter[int](), threading.Condition(), threading.Event()
        self._rounds, self._feeds = count(), count()
        self._inputs: Any = {}
        self._intake: Any = None
        self._reading = self._stopped = False
        self._listener = network.bound(client.link.own_host, 0, socket.SOCK_STREAM, "a task manager")
        self.rendezvous = Rendezvous(client.link.own_host, self._listener.getsockname()[1], secret)
        accept_links(self._listener, secret, self._greet, self._over)
        self._thread = threading.Thread(target=self._conduct, name="wakeline conductor", daemon=True)
        self._thread.start()

    def begin(self, inputs: Mapping[int, OfferedInput], positions: Any) -> None:
        self._inputs = inputs
        for each in inputs.values():
            each.host_for = self._host_for
        self._intake = RemoteIntake(self._inputs, self._blueprint.settings, self._scratch, positions)
        self._sent = dict(self._intake.watermarks)

    def read(self, offers: Sequence[Offer]) -> None:
        """Read these feeds too. Time stands still until the first are offered."""
        self._request(self._open, offers)

    def mark(self, mark: Mark) -> None:
        self._request(self._start_round, (), mark)

    def ask(self, question: Question) -> None:
        self._request(self._start_round, (), None, question)

    def stop(self, end_input: bool) -> None:
        self._request(self._stop, end_input)

    def ack_mark(self) -> None:
        self._intake.ack(self._marked)

    def close_feeds(self) -> None:
        if self._intake:
            intake, self._intake = self._intake, None
            intake.close()

    def finished(self, round: int) -> None:
        """A task has."""
        with self._changed:
            self._unfinished -= Counter([round])
            self._changed.notify_all()

    def close(self) -> None:
        self._over.set()
        for peer in list(self._peers):
            peer.link.close()
        self._request(lambda: None)
        self._thread.join()
        self.close_feeds()
        self._listener.close()

    def _greet(self, link: Link) -> None:
        reader = link.receive()
        self._peers.append(peer := Peer(link, self))
        if reader is not None:
            self._readers[reader] = peer
        link.send("enrolled")

    def _host_for(self, offer: Offer) -> Peer:
        return self._readers[next(self._feeds) % len(self._readers)] if offer.packed else self._client

    def _request(self, action: Callable[..., None], *arguments: Any) -> None:
        self._requests.put(partial(action, *arguments))
        if intake := self._intake:
            intake.wake()

    def _conduct(self) -> None:
        try:
            while not self._over.is_set():
                if not self._reading or not self._requests.empty():
                    self._requests.get()()
                elif self._has_room():
                    deliveries = self._intake.take(_LONGEST_WAIT)
                    moved = (self._sent, self._silence) != (self._intake.watermarks, self._intake.silence)
                    overdue = time.monotonic() - self._started > _REPORT_EVERY
                    if moved or overdue or any(each.read for _, each in deliveries):
                        self._start_round(deliveries)
        except BaseException as error:
            with suppress(ClusterError):
                if not isinstance(error, ClusterError):
                    self._client.tell("fail", str(in_one_line(error)))
            self._client.link.close()

    def _has_room(self) -> bool:
        """Flink's own back-pressure counts bytes, and would let a thousand small rounds queue up."""
        with self._changed:
            return self._changed.wait_for(lambda: len(self._unfinished) < _ROUNDS_IN_FLIGHT, _LONGEST_WAIT)

    def _open(self, offers: Sequence[Offer]) -> None:
        if not self._stopped:
            for offer in offers:
                self._inputs[offer.key[0]].offers[offer.key[1]] = [offer]
            self._intake.open_new_feeds()
            self._reading = True
            self._start_round(())  # or the client would not learn that a resumed input had already ended

    def _stop(self, end_input: bool) -> None:
        self._reading, self._stopped = False, True
        self._start_round(() if self._intake.over else self._intake.stop(end_input))

    def _start_round(
        self, deliveries: Sequence[tuple[int, Delivery]], mark: Mark | None = None, question: Question | None = None
    ) -> None:
        intake, blueprint = self._intake, self._blueprint
        round = Round(next(self._rounds), intake.last_time, mark, question, intake.silence)
        self._sent, self._silence, self._started = dict(intake.watermarks), intake.silence, time.monotonic()
        self._reading &= not intake.over
        with self._changed:
            self._unfinished[round.number] = blueprint.tasks
        if mark:
            self._marked = intake.snapshot()
        batches: list[tuple[int, Any]] = [(number, each.rows) for number, each in deliveries if each.rows is not None]
        for reader, peer in self._readers.items():
            own = [
                (number, rows) for number, rows in batches if (rows.reader if isinstance(rows, Held) else 0) == reader
            ]
            peer.tell("send_round", round, own, self._sent)
        read = sum(each.read for _, each in deliveries)
        entries = [(number, blueprint.for_client(entry)) for number, each in deliveries for entry in each.entries]
        share = intake.progress if intake.feeds else None
        marked = self._marked if mark else {}
        progress = Progress(round, read, entries, self._sent, share, self._stopped, intake.splits(), marked)
        self._client.tell("note", progress)
