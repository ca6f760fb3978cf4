"""The two Flink functions that a job is made of. They hold only the client's address, and get their work from it."""

import builtins
import pickle
import sys
import threading
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pkgutil import resolve_name
from typing import Any

from pyflink.common import Row, TypeInformation, Types
from pyflink.datastream import KeyedProcessFunction, OutputTag, ProcessFunction, RuntimeContext
from pyflink.datastream.state import ListStateDescriptor

from wakeline import __version__
from wakeline.engines.flink.link import Link, Peer, Rendezvous, in_one_line
from wakeline.engines.flink.rest import ClusterError

_importing = threading.Lock()


def releases() -> str:
    """What has to be the same on both sides for a pickled job to mean the same."""
    return f"Python {sys.version_info[0]}.{sys.version_info[1]}, wakeline {__version__}, Polars {version('polars')}"


def bytes_type() -> TypeInformation:
    return Types.PRIMITIVE_ARRAY(Types.BYTE())


def stored_bytes_type() -> TypeInformation:
    """The one type under which thread mode can keep bytes in state. The pickle is only a wrapper around them."""
    return Types.PICKLED_BYTE_ARRAY()


def letter_type() -> TypeInformation:
    """A pickled envelope or order, and Arrow data or none."""
    return Types.TUPLE([bytes_type(), bytes_type()])


def record_type() -> TypeInformation:
    """A letter under the key of the task that it is for."""
    return Types.ROW([Types.INT(), letter_type()])


def tag(stage: int) -> OutputTag:
    return OutputTag(f"stage-{stage}", record_type())


@contextmanager
def importing() -> Iterator[None]:
    """Makes it safe to import Numba in a worker, where tasks start side by side and Flink may have replaced `print`."""
    with _importing:
        builtins.print = getattr(getattr(print, "__self__", None), "_print", print)
        yield


class _Worker:
    """Dials the client, and tells it in one line of any failure."""

    def __init__(self, client: Rendezvous, stage: int | None = None) -> None:
        self._client, self._stage = client, stage

    def close(self) -> None:
        if hasattr(self, "_closing"):
            self._closing.close()

    def _start(self, work: str, *arguments: Any) -> None:
        self._closing, self._tags = ExitStack(), dict[int, OutputTag]()
        link = Link.dial(self._client, "That is the wakeline process. If it still runs, give it a `client_address`.")
        self._closing.callback(link.close)
        link.send(releases())
        blueprint = link.receive()
        self._peer = Peer(link)
        with self._reporting(), importing():
            self._work = resolve_name(work)(pickle.loads(blueprint), self._peer, *arguments)
        self._closing.callback(self._work.close)

    def _records(self, letters: Iterable[tuple[int, int, bytes, bytes]]) -> Iterator[Any]:
        with self._reporting():
            for stage, key, heading, rows in letters:
                yield self._tags.get(stage) or self._tags.setdefault(stage, tag(stage)), Row(key, (heading, rows))

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except (GeneratorExit, ClusterError):
            raise
        except BaseException as error:
            self._peer.tell("fail", str(in_one_line(error)))
            raise


class ReaderFunction(_Worker, ProcessFunction):
    """PyFlink has no sources written in Python, so this is chained to an endless count, and works on each tick."""

    def open(self, runtime_context: RuntimeContext) -> None:
        self._start("wakeline.engines.flink.reader:Reader")

    def process_element(self, tick: int, context: Any) -> Iterator[Any]:
        return self._records(self._work.tick())


class StageFunction(_Worker, KeyedProcessFunction):
    def open(self, runtime_context: RuntimeContext) -> None:
        state = runtime_context.get_list_state(ListStateDescriptor("snapshot", stored_bytes_type()))
        self._start("wakeline.engines.flink.task:worker", self._stage, state)

    def process_element(self, letter: tuple[bytes, bytes], context: Any) -> Iterator[Any]:
        return self._records(self._work.receive(*letter))
