"""MQTT at QoS 1: a subscription that is acknowledged after each checkpoint, and a message for each row."""

import logging
import re
import secrets
import socket
import ssl
import sys
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import polars as pl
from pydantic import Field, PrivateAttr, SecretStr, field_validator, model_validator

from wakeline.connectors.outages import TICK, Patient
from wakeline.contracts.options import Seconds
from wakeline.contracts.sink import Destination, Sink, Writer
from wakeline.contracts.source import Chunk, Layout, Position, Reader, Source
from wakeline.errors import WakelineError, import_extra
from wakeline.formats.messages import decode_messages, decoder_for, encode
from wakeline.sockets import problem

MOST_UNACKNOWLEDGED = 65_000
"""Message ids have 16 bits."""
_MOST_IN_FLIGHT = 1000
_GATHER = 0.01
_PASSING = ("Server unavailable", "Server busy", "Quota exceeded", "Connection rate exceeded")
_ABOUT_A_MESSAGE = ("Packet too large", "Payload format invalid", "Implementation specific error", "Unspecified error")
_SMALL_ENOUGH = 256
"""The bytes that any broker takes in a message."""
_HANG_UPS = 3
_log = logging.getLogger("wakeline")


class MqttOptions(Patient):
    scheme = "mqtt"
    path_options = ("topic",)

    host: str
    port: int | None = Field(None, gt=0, lt=2**16)
    """The default is 1883, or 8883 with `tls`."""
    topic: str = Field(min_length=1, pattern=r"^[^\x00]*$")
    """Give it as an option if it starts or ends with a slash."""
    user: str | None = None
    password: SecretStr | None = None
    tls: bool = False
    """Encrypt the connection, and check the broker's certificate."""
    ca_file: Path | None = None
    """With `tls`: the certificates to trust, instead of the system's."""
    cert_file: Path | None = None
    """With `tls`: our own certificate and its key, in one PEM file."""
    protocol: Literal["5", "3.1.1"] = "5"
    """The version of MQTT: `5` or `3.1.1`."""

    _protocol_as_text = field_validator("protocol", mode="before")(lambda version: str(version))

    @model_validator(mode="after")
    def _check_tls(self) -> Self:
        if not self.tls and (self.ca_file or self.cert_file):
            raise ValueError(f"'{'ca_file' if self.ca_file else 'cert_file'}' applies only with tls=true. Add that")
        return self


class Link:
    """A connection that paho's thread keeps up. The `_on` methods run on that thread."""

    def __init__(self, options: MqttOptions, client_id: str, session_expiry: float | None = None) -> None:
        self.paho = paho = import_extra("paho.mqtt.client", "mqtt")
        self.changed = threading.Condition()
        self.connected = False
        self._options, self._outage, self._session_expiry = options, options.outage(), session_expiry
        self._trouble: str | None = None
        self._refusal: str | None = None
        version: dict[str, Any] = {"protocol": paho.MQTTv5}
        if options.protocol != "5":
            version = {"protocol": paho.MQTTv311, "clean_session": session_expiry is None}
        self.client = client = paho.Client(paho.CallbackAPIVersion.VERSION2, client_id, manual_ack=True, **version)
        client.on_connect, client.on_disconnect = self._on_connect, self._on_disconnect
        client.on_connect_fail = self._on_connect_fail
        client.on_socket_open = lambda _, __, opened: opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        client.max_inflight_messages_set(0)
        client.reconnect_delay_set(0.1, 5)
        if options.user:
            client.username_pw_set(options.user, options.password.get_secret_value() if options.password else None)
        if options.tls:
            client.tls_set_context(_tls_context(options))

    def start(self) -> None:
        options, session = self._options, {}
        if options.protocol == "5" and self._session_expiry is not None:
            properties = self.paho.Properties(self.paho.PacketTypes.CONNECT)
            properties.SessionExpiryInterval = min(int(self._session_expiry), 2**32 - 1)
            properties.ReceiveMaximum = MOST_UNACKNOWLEDGED  # brokers stop at about 20 otherwise
            session = {"clean_start": False, "properties": properties}
        self.client.connect_async(options.host, options.port or (8883 if options.tls else 1883), 30, **session)
        self.client.loop_start()

    def check(self) -> None:
        """Raise if the broker has refused us, or has been away for too long."""
        if self._refusal:
            raise WakelineError(f"{self._options}: {self._refusal}.")
        if trouble := self._trouble:
            self._outage.failed(trouble)
        else:
            self._outage.over()

    def wait_for(self, condition: Callable[[], bool]) -> None:
        with self.changed:
            while not self.changed.wait_for(lambda: self._refusal is None and condition(), TICK):
                self.check()
        self.check()

    def close(self) -> None:
        self.client.disconnect()
        self.client.loop_stop()

    def _established(self, session_present: bool, properties: Any) -> None:
        """The broker has accepted a connection."""

    def _stuck(self) -> bool:
        """Whether it takes more than a new connection to end an outage."""
        return False

    def _on_connect(self, _: Any, __: Any, flags: Any, reason: Any, properties: Any) -> None:
        with self.changed:
            if not reason.is_failure:
                self._established(flags.session_present, properties)
                self.connected, self._trouble = True, self._trouble if self._stuck() else None
            elif str(reason) not in _PASSING:
                advice = "Try protocol=3.1.1" if "protocol" in str(reason) else "Check the user and the password"
                self._refusal = f"the broker refused the connection: {str(reason).lower()}. {advice}"
            self.changed.notify_all()

    def _on_connect_fail(self, *_: Any) -> None:
        error = sys.exception()  # paho calls this while it handles the error, which it does not pass
        if isinstance(error, ssl.SSLCertVerificationError):
            self._refusal = f"the broker's certificate is not trusted: {error.verify_message}. Check ca_file"
        self._trouble = problem(error) if isinstance(error, Exception) else "cannot connect"

    def _on_disconnect(self, *_: Any) -> None:
        with self.changed:
            self.connected, self._trouble = False, "the connection was lost"


def _tls_context(options: MqttOptions) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=options.ca_file)
        if options.cert_file:
            context.load_cert_chain(options.cert_file)
    except OSError as error:
        raise WakelineError(f"{options}: cannot use ca_file or cert_file: {problem(error)}. Give PEM files.") from None
    return context


class MqttSource(MqttOptions, Source):
    """A subscription, which may have the wildcards `+` and `#`. Messages come at least once."""

    in_process: ClassVar[bool] = True  # only the connection that got a message can acknowledge it

    format: Literal["json", "csv", "nmea", "gtfs", "text"] = "json"
    """What the messages hold: `json`, `csv`, `nmea`, `gtfs` or `text`."""
    client_id: str | None = None
    """The session's name on the broker. By default a job makes one up, and keeps it in its checkpoints."""
    session_expiry: Seconds = Field("7d", validate_default=True)
    """How long the broker keeps messages for a job with checkpoints, or a `client_id`, while it is down."""

    _session: str = PrivateAttr("")
    _resumable: bool = PrivateAttr(True)

    @field_validator("topic")
    @classmethod
    def _check_wildcards(cls, topic: str) -> str:
        levels = topic.removesuffix("/#").split("/") if topic != "#" else []
        if any("#" in level or ("+" in level and level != "+") for level in levels):
            raise ValueError("a wildcard must be a whole level, and # the last, as in fleet/+/position or fleet/#")
        return topic

    def begin(self, checkpointed: bool) -> None:
        self._resumable = checkpointed or self.client_id is not None

    def session_lasts(self) -> float | None:
        """A session that no later run can take up has only to outlast an outage. In MQTT 3.1.1 it would never end."""
        if self._resumable:
            return self.session_expiry
        return min(self.session_expiry, self.retry_for) if self.protocol == "5" else None

    def sample(self) -> pl.DataFrame | None:
        self._session = self.client_id or f"wakeline{secrets.token_hex(7)}"  # a new job begins here
        return decoder_for(self.format, self, None).sample()

    def narrow(self, layout: Layout) -> Layout:
        return replace(layout, notes={**layout.notes, "session": self._session})

    def open(self, split: str, position: Position, layout: Layout | None) -> Reader:
        return MqttReader(self, (layout.notes if layout else {}).get("session", self._session), position, layout)

    def ack(self, split: str, position: Position) -> None:
        if reader := _readers.get(position["reader"]):
            reader.acknowledge(position["read"])


class MqttReader(Link, Reader):
    """There are no offsets, so its position only counts messages, in order to acknowledge them."""

    def __init__(self, source: MqttSource, session: str, position: Position, layout: Layout | None) -> None:
        super().__init__(source, session, source.session_lasts())
        self._decoder = decoder_for(source.format, source, layout)
        self._read = self._received = position["read"] if position else 0
        self._had_session = position is not None and position["subscribed"]
        if position:
            self._decoder.restore(position["decoder"])
        self._waiting: deque[bytes] = deque()
        self._owed: deque[tuple[int, int]] = deque()
        self._inherited = self._told_of_others = False
        self._is_ours = lru_cache(4096)(partial(self.paho.topic_matches_sub, _without_group(source.topic)))
        self._closed = threading.Event()
        self._name = secrets.token_hex(8)
        _readers[self._name] = self
        self.client.on_message, self.client.on_subscribe = self._on_message, self._on_subscribe
        self.start()

    def poll(self) -> Chunk:
        for _ in range(round(TICK / _GATHER)):
            if self._closed.wait(_GATHER) or self._waiting:
                break
        if not self._waiting:
            self.check()
            return Chunk()
        self._outage.over()
        payloads = [self._waiting.popleft() for _ in range(len(self._waiting))]
        first, self._read = self._read + 1, self._read + len(payloads)
        return decode_messages(self._decoder, payloads, first)

    def stop(self) -> list[Chunk]:
        return [self.poll()] if self._waiting else []  # messages of QoS 0 would not come again

    def position(self) -> Position:
        progress = {"reader": self._name, "read": self._read, "subscribed": self._had_session}
        return progress | {"decoder": self._decoder.state()}

    def caught_up(self) -> bool:
        return self.connected and not self._waiting

    def acknowledge(self, read: int) -> None:
        with self.changed:
            while self._owed and self._owed[0][0] <= read:
                self.client.ack(self._owed.popleft()[1], 1)

    def close(self) -> None:
        _readers.pop(self._name, None)
        self._closed.set()
        super().close()

    def _established(self, session_present: bool, properties: Any) -> None:
        self._inherited = session_present
        if self._had_session and not session_present:
            _log.warning("%s: the broker has forgotten the session, so messages may have been lost.", self._options)
        if self._options.protocol == "5":  # a retained message is sent only to a new subscription
            self.client.subscribe(self._options.topic, options=self.paho.SubscribeOptions(qos=1, retainHandling=1))
        else:
            self.client.subscribe(self._options.topic, qos=1)

    def _on_subscribe(self, _: Any, __: Any, ___: int, reasons: list[Any], ____: Any) -> None:
        self._had_session = True
        if reasons[0].is_failure:
            self._refusal = f"the broker refused the subscription: {str(reasons[0]).lower()}. Check this user's rights"

    def _on_message(self, _: Any, __: Any, message: Any) -> None:
        if self._inherited and not self._is_ours(message.topic):
            self._pass_over(message)
            return
        self._received += 1
        if message.qos:
            self._owed.append((self._received, message.mid))
        self._waiting.append(message.payload)
        while len(self._waiting) > 2 * MOST_UNACKNOWLEDGED and not self._closed.wait(_GATHER):
            pass  # nothing else holds back messages of QoS 0

    def _pass_over(self, message: Any) -> None:
        """A session keeps its earlier subscriptions, and MQTT cannot list them, so as to end them."""
        if not self._told_of_others:
            text = "%s: its session also gets '%s', by an earlier subscription. Such messages are dropped."
            _log.warning(text, self._options, message.topic)
            self._told_of_others = True
        if message.qos:
            self.client.ack(message.mid, 1)  # at once, or they would crowd out the job's own

    def _on_disconnect(self, *_: Any) -> None:
        with self.changed:
            self._owed.clear()  # the next connection may use these ids for other messages
            super()._on_disconnect()


_readers: dict[str, MqttReader] = {}


def _without_group(subscription: str) -> str:
    """A shared subscription's messages come under their own topics."""
    return re.sub(r"^\$(?:share/[^/]+|queue)/", "", subscription)


class MqttSink(MqttOptions, Sink):
    """A message for each row, sent at once. A crash repeats those since the last checkpoint."""

    format: Literal["json", "csv"] = "json"
    """`json`, or `csv` with no header."""
    retain: bool = False
    """Have the broker keep the last message for new subscribers."""

    @field_validator("topic")
    @classmethod
    def _refuse_wildcards(cls, topic: str) -> str:
        if "+" in topic or "#" in topic:
            raise ValueError("+ and # are wildcards, which only a subscription can have. Name one topic")
        return topic

    def start(self, destination: Destination) -> None:
        Publisher(self).close()

    def open(self, destination: Destination, writer: str) -> Writer:
        return MqttWriter(self, destination)


class MqttWriter(Writer):
    def __init__(self, sink: MqttSink, destination: Destination) -> None:
        self._sink, self._destination, self._link = sink, destination, Publisher(sink)
        self._unanswered: dict[int, tuple[pl.DataFrame, int]] = {}
        """By a message's id, its batch and row."""
        self._largest_taken = _SMALL_ENOUGH

    def write(self, batch: pl.DataFrame) -> None:
        for number, text in enumerate(encode(self._sink.format, batch)):
            if len(payload := text.encode()) > min(self._largest_taken, self._link.most_bytes):
                self._send_alone(payload, batch, number)
                continue
            if len(self._unanswered) >= self._link.window:
                self._await_answers(self._link.window // 2)
            self._unanswered[self._link.publish(payload)] = batch, number

    def prepare(self) -> None:
        self._await_answers(0)

    def close(self) -> None:
        self._link.close()

    def _send_alone(self, payload: bytes, batch: pl.DataFrame, number: int) -> None:
        """A broker may refuse a large message by hanging up, so no other may be on its way."""
        link = self._link
        if len(payload) <= link.most_bytes:
            self._await_answers(0)
            earlier = link.connections
            self._unanswered[link.publish(payload)] = batch, number
            link.wait_for(lambda: not link.in_flight or link.connections >= earlier + _HANG_UPS)
            if not link.in_flight:
                if not self._await_answers(0):
                    self._largest_taken = len(payload)
                return
            link.close()  # or paho would send it for ever
            self._link, self._unanswered = Publisher(self._sink), {}
        self._destination.set_aside("too large", batch.slice(number, 1), f"a message of {len(payload):,} bytes")

    def _await_answers(self, leaving: int) -> bool:
        """Gives whether any was a refusal."""
        link, refused = self._link, False
        link.wait_for(lambda: link.in_flight <= leaving)
        while link.answers:
            message, objection = link.answers.popleft()
            batch, number = self._unanswered.pop(message)
            if objection:
                self._destination.set_aside(objection, batch.slice(number, 1))
                refused = True
        return refused


class Publisher(Link):
    """paho sends again, on the next connection, whatever the broker has not acknowledged."""

    def __init__(self, sink: MqttSink) -> None:
        super().__init__(sink, f"wakeline{secrets.token_hex(7)}")
        self._topic, self._retain = sink.topic, sink.retain
        self.window, self.most_bytes, self.connections = _MOST_IN_FLIGHT, 0, 0
        self.answers: deque[tuple[int, str | None]] = deque()
        """Each message's id, and the broker's objection to it."""
        self._sent = self._answered = 0
        self.client.on_publish = self._on_publish
        self.start()
        try:
            self.wait_for(lambda: self.connected)
        except BaseException:
            self.close()
            raise

    @property
    def in_flight(self) -> int:
        return self._sent - self._answered

    def publish(self, payload: bytes) -> int:
        self._sent += 1
        return self.client.publish(self._topic, payload, 1, self._retain).mid

    def _established(self, session_present: bool, properties: Any) -> None:
        self.window = min(_MOST_IN_FLIGHT, getattr(properties, "ReceiveMaximum", _MOST_IN_FLIGHT))
        # Beside its payload, a packet has the topic and up to 10 bytes. Its length has 28 bits.
        self.most_bytes = getattr(properties, "MaximumPacketSize", 2**28) - len(self._topic.encode()) - 10
        self.connections += 1

    def _stuck(self) -> bool:
        """A broker may refuse a message by hanging up, each time that it is sent."""
        return self.in_flight > 0

    def _on_publish(self, _: Any, __: Any, message: int, reason: Any, ____: Any) -> None:
        if reason.is_failure and str(reason) not in _ABOUT_A_MESSAGE:
            self._refusal = f"the broker refused a message: {str(reason).lower()}. Check this user's rights"
        self.answers.append((message, str(reason).lower() if reason.is_failure else None))
        self._answered, self._trouble = self._answered + 1, None
        if self.in_flight in (0, self.window // 2):
            with self.changed:
                self.changed.notify_all()
