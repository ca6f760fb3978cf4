"""A topic as an output: a message for each row, in transactions if the job has checkpoints."""

from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from itertools import repeat
from threading import Thread
from typing import Any, Literal

import polars as pl

from wakeline.connectors.held_rows import HeldRows, HoldingWriter
from wakeline.connectors.kafka.client import Client, KafkaOptions, admin, consumer, kafka
from wakeline.connectors.kafka.limits import Limits
from wakeline.connectors.outages import TICK, Unreachable
from wakeline.contracts import roles
from wakeline.contracts.sink import Destination, Refusal, Sink, Token, Writer
from wakeline.errors import WakelineError, import_extra, suggest
from wakeline.formats.writing import encode, flat

_ENCODED_AT_ONCE = 20_000
_TRANSACTION_ROWS = 500_000
"""Few enough to finish within the broker's time limit for a transaction."""
_CHECKPOINT = "checkpoint"
"""The consumer group of this name has the number of the job's last committed checkpoint as its offset."""
_DEFAULTS = {
    "enable.idempotence": True,
    "partitioner": "murmur2_random",  # as Java's clients, so that a key has the same partition in all topics
    "compression.type": "lz4",
}


class KafkaSink(KafkaOptions, Sink):
    """A Kafka topic, created if it is missing. With checkpoints, `read_committed` consumers get each row once."""

    format: Literal["json", "csv"] = "json"
    """`json`, or `csv` with no header."""
    key: str | None = None
    """The column that is each message's key. The default is the id, which keeps an object's rows in order."""
    exactly_once: bool = True
    """With checkpoints, hold rows back until the next one. Otherwise they leave at once, and a crash repeats some."""

    def start(self, destination: Destination) -> None:
        self.key_column(destination.schema)
        self.retried(self._ensure_topic)

    def open(self, destination: Destination, writer: str) -> Writer:
        if destination.checkpointed and self.exactly_once:
            return HoldingWriter(writer)
        return PromptWriter(self, destination)

    def commit(self, destination: Destination, token: Token) -> None:
        held, key = HeldRows.of(token), (destination.job, str(self))

        def attempt() -> list[Refusal]:
            # After any failure, a new producer makes the broker settle what the old one had begun.
            producer = _producers.pop(key, None)
            if producer is None or producer.disturbed():
                producer = TransactionalProducer(self, self._name(destination))
            this_attempt = replace(destination, refusals=[])
            producer.deliver(held, self, this_attempt)
            _producers[key] = producer
            return this_attempt.refusals

        destination.refusals.extend(self.retried(attempt))

    def last_commit(self, destination: Destination) -> int | None:
        if not self.exactly_once or self.rows_held(destination) == 0:
            return None
        return self.retried(lambda: _recorded(self, f"{self._name(destination)}-{_CHECKPOINT}")[1]) or None

    def rows_held(self, destination: Destination) -> int | None:
        """Old messages expire, so only a missing topic tells anything."""
        return 0 if self.retried(lambda: admin(self).partitions(self.topic)) is None else None

    def finish(self, destination: Destination) -> None:
        _producers.pop((destination.job, str(self)), None)

    def key_column(self, schema: pl.Schema) -> str | None:
        if self.key is None:
            return next((name for name in ("id", "id_a") if name in schema), None) or roles.find(schema, "id")
        if self.key not in schema:
            raise WakelineError(f"{self}: key: there is no column '{self.key}'. {suggest(self.key, schema)}")
        return self.key

    def _name(self, destination: Destination) -> str:
        return f"wakeline-{destination.job}-{self.topic}"

    def _ensure_topic(self) -> None:
        client, topic = admin(self), import_extra("confluent_kafka.admin", "kafka").NewTopic(self.topic)
        if client.partitions(self.topic) is None:
            with client.asking() as handle:
                handle.create_topics([topic], request_timeout=client.timeout)[self.topic].result()


class Producer:
    def __init__(self, sink: KafkaSink, defaults: Mapping[str, Any], **ours: Any) -> None:
        self._failed: list[Any] = []
        failed = self._failed
        reports = {"delivery.report.only.error": True, "on_delivery": lambda error, _: failed.append(error)}
        self._limits = Limits.of(sink)
        settings = {**_DEFAULTS, **self._limits.settings(), **defaults, **reports}
        self.client = Client(sink, kafka().Producer, settings, **ours)

    def messages(
        self, rows: pl.DataFrame, sink: KafkaSink, destination: Destination
    ) -> Iterator[tuple[pl.Series, pl.Series | None]]:
        """The values and keys of the rows that the topic takes. The others are set aside."""
        key = sink.key_column(rows.schema)
        for part in rows.iter_slices(_ENCODED_AT_ONCE):
            values, keys = encode(sink.format, part), flat(part[[key]]).to_series().cast(pl.String) if key else None
            for reason, detail, broken in self._limits.broken_by(values, keys):
                destination.set_aside(reason, part.filter(broken & values.is_not_null()), detail)
                values = values.set(broken, None)
            yield values, keys

    def send(self, rows: pl.DataFrame, sink: KafkaSink, destination: Destination) -> None:
        topic = sink.topic
        with self.client.asking() as handle:
            produce = handle.produce
            for values, keys in self.messages(rows, sink, destination):
                for value, its_key in zip(values.to_list(), repeat(None) if keys is None else keys.to_list()):  # noqa: B905
                    while value is not None:
                        try:
                            produce(topic, value, its_key)
                            break
                        except BufferError:
                            self._serve(TICK)
                self._serve(0)

    def flush(self) -> None:
        with self.client.asking() as handle:
            while handle.flush(TICK):
                self._serve(0)
            self._serve(0)
        self.client.reported.clear()

    def _serve(self, seconds: float) -> None:
        self.client.handle.poll(seconds)
        if self._failed:
            raise kafka().KafkaException(self._failed[0])


class PromptWriter(Writer):
    """librdkafka does the retrying, without repeats, until a message is `retry_for` old."""

    def __init__(self, sink: KafkaSink, destination: Destination) -> None:
        self._sink, self._destination = sink, destination
        patience = {"message.timeout.ms": int(1000 * min(max(1.0, sink.retry_for), 2e6))}
        self._producer = sink.retried(lambda: Producer(sink, patience))

    def write(self, batch: pl.DataFrame) -> None:
        try:
            self._producer.send(batch, self._sink, self._destination)
        except Unreachable as trouble:
            raise self._sink.outage().given_up(str(trouble)) from None

    def prepare(self) -> None:
        try:
            self._producer.flush()
        except Unreachable as trouble:
            raise self._sink.outage().given_up(str(trouble)) from None

    def close(self) -> None:
        with suppress(kafka().KafkaException):
            self._producer.client.handle.purge(blocking=False)


class TransactionalProducer:
    """Delivers a job's prepared rows. Each writer's count of rows is the offset of a consumer group of its own."""

    def __init__(self, sink: KafkaSink, name: str) -> None:
        self._name = name
        # Messages that cannot be sent end the attempt, so that `retry_for` is looked at.
        self._producer = Producer(sink, {"message.timeout.ms": 10_000}, transactional_id=name)
        self._groups: dict[str, Any] = {}
        self._delivered: dict[str, int] = {}
        with self._producer.client.asking() as handle:
            handle.init_transactions(self._producer.client.timeout)

    def disturbed(self) -> bool:
        """Whether it has lost a connection since its last transaction."""
        with suppress(kafka().KafkaException):
            self._producer.client.handle.poll(0)
        return bool(self._producer.client.reported)

    def deliver(self, held: HeldRows, sink: KafkaSink, destination: Destination) -> None:
        writer, client = held.writer, self._producer.client
        for group in {writer, _CHECKPOINT} - self._groups.keys():
            self._groups[group], self._delivered[group] = _recorded(sink, f"{self._name}-{group}")
        # An earlier commit's account of the rows that it set aside may have been lost.
        passed = held.rows.head(max(0, self._delivered[writer] - held.first))
        list(self._producer.messages(passed, sink, destination))
        while (rest := held.after(self._delivered[writer])).rows.height:
            rows = rest.rows.head(_TRANSACTION_ROWS)
            counts = {writer: rest.first + rows.height, _CHECKPOINT: destination.checkpoint}
            with client.asking() as handle:
                handle.begin_transaction()
                self._producer.send(rows, sink, destination)
                for group, count in counts.items():
                    offsets = [kafka().TopicPartition(sink.topic, 0, count)]
                    record = partial(handle.send_offsets_to_transaction, offsets, self._groups[group], client.timeout)
                    _within(client.timeout + 1, record)
                self._producer.flush()
                handle.commit_transaction(client.timeout)
            self._delivered |= counts


def _recorded(sink: KafkaSink, group: str) -> tuple[Any, int]:
    """What a transaction needs to know of a consumer group, and the number that is its offset."""
    client = consumer(sink, group_id=group, isolation_level="read_committed")
    with closing(client.handle), client.asking() as handle:
        (count,) = handle.committed([kafka().TopicPartition(sink.topic, 0)], timeout=client.timeout)
        if count.error:
            raise kafka().KafkaException(count.error)
        return handle.consumer_group_metadata(), max(0, count.offset)


def _within(seconds: float, call: Callable[[], object]) -> None:
    """librdkafka ignores the time limit of `send_offsets_to_transaction` when the group's coordinator is away."""
    outcome: Future[object] = Future()

    def work() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=work, name="wakeline offsets", daemon=True).start()
    try:
        outcome.result(seconds)
    except TimeoutError:
        raise Unreachable("the group coordinator does not answer") from None


_producers: dict[tuple[str, str], TransactionalProducer] = {}
"""Kept from one commit to the next, since starting a transactional producer takes several round trips."""
