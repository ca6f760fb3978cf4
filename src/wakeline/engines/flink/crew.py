"""The workers of one attempt at a job, as the client sees them: their links, their news, and their failure."""

import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue
from types import SimpleNamespace
from typing import Any

from wakeline.engines.flink.deployment import Deployment
from wakeline.engines.flink.feeds import FeedHost
from wakeline.engines.flink.functions import releases
from wakeline.engines.flink.link import Link, Peer, accept_links
from wakeline.engines.flink.messages import Order, Progress, Relayed, Report
from wakeline.engines.flink.rest import ClusterError
from wakeline.errors import WakelineError

_MOST_NEWS_WAITING = 32
_GLANCE = 0.02
_ASK_FLINK_EVERY = 1.0
_LONGEST_SILENCE = 120
_LAST_WORDS_WITHIN = 0.3


class Crew:
    """Whatever waits for a worker raises once any has failed. Hanging up makes Flink start them all again."""

    def __init__(self, deployment: Deployment, blueprint: bytes, feeds: FeedHost) -> None:
        self._deployment, self._blueprint, self._feeds = deployment, blueprint, feeds
        self._peers: list[Peer] = []
        self._readers: SimpleQueue[Link] = SimpleQueue()
        self._news: SimpleQueue[Progress | Report | Relayed] = SimpleQueue()
        self._answers: SimpleQueue[tuple[tuple[int, int], Any]] = SimpleQueue()
        self._room, self._broken = threading.Semaphore(_MOST_NEWS_WAITING), threading.Event()
        self._failure: str | None = None
        self._complete = False
        accept_links(deployment.listener, deployment.rendezvous.secret, self._greet, self._broken)
        threading.Thread(target=self._watch, name="wakeline watch", daemon=True).start()

    def gather(self) -> None:
        """Wait for the readers, make the first the conductor, and open the tasks."""
        links = [self._next(self._readers) for _ in range(self._deployment.readers)]
        readers = [peer for link in links for peer in self._peers if peer.link is link]
        self.conductor = readers[0]
        place = self.conductor.call("conduct", self._deployment.rendezvous.secret)
        for index, reader in enumerate(readers):
            reader.call("join", place, index)
        tasks = self._deployment.keys.items()
        self.order([Order(stage, key, "open", (task, place)) for stage, keys in tasks for task, key in enumerate(keys)])
        self._complete = True

    def order(self, orders: Sequence[Order]) -> list[Any]:
        """Have tasks carry out an order each, while no round is in flight, and give their answers."""
        for order in orders:
            self.conductor.tell("pass_on", order)
        answers = dict(self._next(self._answers) for _ in orders)
        return [answers[order.stage, order.key] for order in orders]

    def news(self, patience: float) -> Progress | Report | Relayed | None:
        self.check()
        try:
            news = self._news.get(timeout=patience)
        except Empty:
            return None
        if not isinstance(news, Progress):
            self._room.release()
        return news

    def check(self) -> None:
        if self._broken.is_set():
            raise self.verdict(ClusterError("A worker has gone."))

    def verdict(self, trouble: ClusterError) -> WakelineError:
        """When a job's own code fails, other links may break before its message is read."""
        self._broken.set()
        if self._failure is None:
            time.sleep(_LAST_WORDS_WITHIN)
        return trouble if self._failure is None else WakelineError(self._failure)

    def hang_up(self) -> None:
        self._broken.set()
        for peer in list(self._peers):
            peer.close()

    def note(self, news: Progress | Report | Relayed) -> None:
        """A slow client holds the tasks back. The conductor's link stays open, since it carries replies too."""
        while not isinstance(news, Progress) and not self._room.acquire(timeout=_GLANCE):
            if self._broken.is_set():
                return
        self._news.put(news)

    def answer(self, task: tuple[int, int], answer: Any) -> None:
        self._answers.put((task, answer))

    def fail(self, message: str) -> None:
        self._failure = self._failure or message
        self._broken.set()

    def _next(self, queue: SimpleQueue[Any]) -> Any:
        while True:
            self.check()
            with suppress(Empty):
                return queue.get(timeout=_GLANCE)

    def _watch(self) -> None:
        """A job can fail with no word from a worker, as when none could start. Then end the calls that wait."""
        alive_at = time.monotonic()
        while not self._broken.wait(_ASK_FLINK_EVERY):
            with suppress(ClusterError):
                if self._deployment.over:
                    break
                alive_at = time.monotonic()
            if time.monotonic() - alive_at > _LONGEST_SILENCE:
                break
        self._broken.set()
        time.sleep(_LAST_WORDS_WITHIN)
        for peer in list(self._peers):
            peer.link.close()

    def _greet(self, link: Link) -> None:
        if (theirs := link.receive()) != releases():
            self.fail(f"The cluster has {theirs}, but this process has {releases()}. Install the same on both.")
        if self._complete:
            # Flink has started the job again. The links to a machine that has vanished would stay open and silent.
            self._broken.set()
        if self._broken.is_set():
            link.close()
            return
        ready = SimpleNamespace(reader_ready=lambda: self._readers.put(link))
        self._peers.append(Peer(link, self, self._feeds, ready, on_lost=self._broken.set))
        link.send(self._blueprint)
