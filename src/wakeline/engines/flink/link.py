"""Connections between the parts of a job. Both ends prove that they know the job's secret, then call each other."""

import hmac
import pickle
import secrets
import socket
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from typing import Any, NamedTuple

from wakeline.engines.flink.rest import ClusterError
from wakeline.errors import WakelineError, first_line

_NONCE_BYTES = 32
_GREET_WITHIN = 60
_MOST_CALLS_AT_ONCE = 4096
_LOST = "A connection within the job was lost."


class Rendezvous(NamedTuple):
    host: str
    port: int
    secret: bytes


def in_one_line(error: BaseException) -> WakelineError:
    """An error that can be sent anywhere, and still says whether the cluster is at fault."""
    if isinstance(error, WakelineError):
        return (ClusterError if isinstance(error, ClusterError) else WakelineError)(str(error))
    return WakelineError(f"{type(error).__name__}: {first_line(error)}")


class Link:
    """Carries Python objects, in order. Any thread may send, and one receives. A broken link raises ClusterError."""

    def __init__(self, connection: socket.socket, secret: bytes, dialled: bool) -> None:
        self._socket, self._incoming, self._sending = connection, connection.makefile("rb"), threading.Lock()
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            connection.settimeout(_GREET_WITHIN)
            self._authenticate(secret, dialled)
            connection.settimeout(None)
        except OSError:
            self.close()
            raise
        self.own_host: str = connection.getsockname()[0]

    @classmethod
    def dial(cls, place: Rendezvous, advice: str) -> "Link":
        try:
            return cls(socket.create_connection(place[:2], _GREET_WITHIN), place.secret, dialled=True)
        except OSError as error:
            raise ClusterError(f"a task manager cannot reach {place.host}:{place.port} ({error}). {advice}") from None

    def send(self, message: Any) -> None:
        content = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        try:
            with self._sending:
                self._socket.sendall(content)
        except OSError as error:
            raise ClusterError(_LOST) from error

    def receive(self) -> Any:
        try:
            return pickle.load(self._incoming)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError) as error:
            raise ClusterError(_LOST) from error

    def close(self) -> None:
        """It may be called from any thread, and ends a waiting `receive`."""
        with suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)
        self._incoming.close()
        self._socket.close()

    def _authenticate(self, secret: bytes, dialled: bool) -> None:
        """Nothing is unpickled before this. A proof names its side, so it cannot be played back as the other's."""
        ours = secrets.token_bytes(_NONCE_BYTES)
        self._socket.sendall(ours)
        theirs = self._incoming.read(_NONCE_BYTES)
        self._socket.sendall(hmac.digest(secret, bytes([dialled]) + theirs + ours, "sha256"))
        expected = hmac.digest(secret, bytes([not dialled]) + ours + theirs, "sha256")
        if not hmac.compare_digest(self._incoming.read(len(expected)), expected):
            raise ConnectionError("the other side does not know the job's secret")


def accept_links(listener: socket.socket, secret: bytes, greet: Callable[[Link], None], over: threading.Event) -> None:
    """Until it is `over`, call `greet` with each link, on a thread of its own, so that a stranger holds nobody up."""

    def admit(connection: socket.socket) -> None:
        with suppress(OSError, ClusterError):
            greet(Link(connection, secret, dialled=False))

    def accept() -> None:
        while not over.is_set():
            with suppress(OSError):
                threading.Thread(target=admit, args=[listener.accept()[0]], name="wakeline link", daemon=True).start()

    listener.settimeout(0.1)
    threading.Thread(target=accept, name="wakeline listener", daemon=True).start()


class _Call(NamedTuple):
    number: int | None
    method: str
    arguments: tuple[Any, ...]


class _Reply(NamedTuple):
    number: int
    value: Any
    error: WakelineError | None = None


class Peer:
    """The other end of a link. It may call the methods of `targets`, and `on_lost` is called once it has gone."""

    def __init__(self, link: Link, *targets: Any, on_lost: Callable[[], None] = lambda: None) -> None:
        self.link, self.targets, self._on_lost = link, list(targets), on_lost
        self._waiting: dict[int, Future[Any]] = {}
        self._numbers, self.lost = count(), False
        self._calls = ThreadPoolExecutor(_MOST_CALLS_AT_ONCE, "wakeline call")
        self._listener = threading.Thread(target=self._listen, name="wakeline peer", daemon=True)
        self._listener.start()

    def tell(self, method: str, *arguments: Any) -> None:
        """Run a method there, after whatever it was told before, and do not wait."""
        self.link.send(_Call(None, method, arguments))

    def call(self, method: str, *arguments: Any) -> Any:
        """Run a method there, on a thread of its own, and give its result or raise its error."""
        number, reply = next(self._numbers), Future[Any]()
        self._waiting[number] = reply
        if self.lost:
            raise ClusterError(_LOST)
        self.link.send(_Call(number, method, arguments))
        return reply.result()

    def close(self) -> None:
        """Hang up, and wait for the calls that are running here."""
        self.link.close()
        self._listener.join()
        self._calls.shutdown()

    def _listen(self) -> None:
        try:
            with suppress(ClusterError):
                while True:
                    self._take(self.link.receive())
        finally:
            self.lost = True
            self.link.close()
            self._calls.shutdown(wait=False)
            while self._waiting:
                self._waiting.popitem()[1].set_exception(ClusterError(_LOST))
            self._on_lost()

    def _take(self, message: _Call | _Reply) -> None:
        if isinstance(message, _Reply):
            reply = self._waiting.pop(message.number)
            reply.set_exception(message.error) if message.error else reply.set_result(message.value)
        elif message.number is None:
            self._run(message)
        else:
            self._calls.submit(self._answer, message.number, message)

    def _run(self, call: _Call) -> Any:
        return next(getattr(each, call.method) for each in self.targets if hasattr(each, call.method))(*call.arguments)

    def _answer(self, number: int, call: _Call) -> None:
        try:
            self.link.send(_Reply(number, self._run(call)))
        except BaseException as error:
            self.link.send(_Reply(number, None, in_one_line(error)))
