"""A worker that reads: it polls feeds for the conductor, and sends their rows into the job when their round comes."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from tempfile import TemporaryDirectory

import polars as pl

from wakeline.contracts.operator import Anywhere
from wakeline.engines.flink.conductor import Conductor, join
from wakeline.engines.flink.feeds import FeedHost
from wakeline.engines.flink.link import Peer, Rendezvous
from wakeline.engines.flink.messages import Blueprint, Held, Order, Round
from wakeline.engines.flink.post import Letter, Outbox
from wakeline.engines.flink.rest import ClusterError

_LONGEST_TICK = 0.05
_SLICE_FROM = 32_768


class Reader:
    """Feeds are called on threads of their own. Flink's thread only sends rounds and orders, in `tick`."""

    def __init__(self, blueprint: Blueprint, client: Peer) -> None:
        self._blueprint, self._client, self._closing = blueprint, client, ExitStack()
        folder = TemporaryDirectory(prefix="wakeline-", ignore_cleanup_errors=True)
        self._scratch = Path(self._closing.enter_context(folder))
        self._feeds = FeedHost(blueprint.settings, self._scratch)
        self._closing.callback(self._feeds.close)
        staged = {step.number for stage in blueprint.stages.values() for step in stage.steps}
        self._outbox = Outbox(blueprint, blueprint.senders.keys() - staged)
        self._work: SimpleQueue[Callable[[], Iterable[Letter]]] = SimpleQueue()
        client.targets.append(self)
        self._ticked = False

    def conduct(self, secret: bytes) -> Rendezvous:
        conductor = Conductor(self._blueprint, self._client, secret, self._scratch)
        self._client.targets.append(conductor)
        self._closing.callback(conductor.close)
        return conductor.rendezvous

    def join(self, conductor: Rendezvous, index: int) -> None:
        self._index = self._feeds.reader = index
        self._closing.callback(join(conductor, index, self, self._feeds).close)

    def pass_on(self, order: Order) -> None:
        self._work.put(lambda: [Letter(order.stage, order.key, pickle.dumps(order))])

    def send_round(
        self, round: Round, batches: Sequence[tuple[int, Held | pl.DataFrame]], watermarks: Mapping[int, int]
    ) -> None:
        self._work.put(partial(self._letters, round, batches, watermarks))

    def tick(self) -> Iterable[Letter]:
        """It soon returns, since Flink can start a checkpoint only between two ticks."""
        if self._client.lost:
            raise ClusterError("The connection to the wakeline process that runs this job was lost.")
        if not self._ticked:
            # Not sooner: a reader that Flink cancels while it opens is never closed, and would still answer.
            self._client.tell("reader_ready")
            self._ticked = True
        with suppress(Empty):
            return self._work.get(timeout=_LONGEST_TICK)()
        return ()

    def close(self) -> None:
        self._client.link.close()
        self._closing.close()

    def _letters(
        self, round: Round, batches: Sequence[tuple[int, Held | pl.DataFrame]], watermarks: Mapping[int, int]
    ) -> Iterator[Letter]:
        for number, rows in batches:
            batch = self._feeds.release(rows) if isinstance(rows, Held) else rows
            for edge, tasks in self._outbox.edges(number):
                if edge.routing == Anywhere() and batch.height >= min(_SLICE_FROM, self._blueprint.settings.batch_rows):
                    for task, part in enumerate(batch.iter_slices(-(-batch.height // tasks))):
                        self._outbox.add(edge, part, task)
                else:
                    self._outbox.add(edge, batch, self._index)
        yield from self._outbox.send(round, self._index, watermarks, last=True)
