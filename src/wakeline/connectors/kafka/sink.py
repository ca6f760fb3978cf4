"""A topic as an output: a message for each row, in transactions if the job has checkpoints."""

from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import closing, suppress
from functools import partial
from threading import Thread
from typing import Any, Literal

import polars as pl

from wakeline import roles
from wakeline.connectors.held_rows import Consignment, HoldingWriter
from wakeline.connectors.kafka.client import Client, KafkaOptions, consumer, kafka
from wakeline.connectors.outages import TICK, Unreachable
from wakeline.contracts.sink import Destination, Sink, Token, Writer
from wakeline.errors import WakelineError, import_extra, suggest
from wakeline.formats.writing import encode, flat

_ENCODED_AT_ONCE = 20_000
_TRANSACTION_ROWS = 500_000
"""Few enough to finish within the broker's time limit for a transaction."""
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
        return PromptWriter(self, destination.schema)

    def commit(self, destination: Destination, token: Token) -> None:
        consignment, key = Consignment.of(token), (destination.job, str(self))

        def attempt() -> None:
            # After any failure, a new producer makes the broker settle what the old one had begun.
            courier = _couriers.pop(key, None)
            if courier is None or courier.disturbed():
                courier = Courier(self, f"wakeline-{destination.job}-{self.topic}")
            courier.deliver(consignment, self)
            _couriers[key] = courier

        self.retried(attempt)

    def finish(self, destination: Destination) -> None:
        _couriers.pop((destination.job, str(self)), None)

    def key_column(self, schema: pl.Schema) -> str | None:
        if self.key is None:
            return next((name for name in ("id", "id_a") if name in schema), None) or roles.find(schema, "id")
        if self.key not in schema:
            raise WakelineError(f"{self}: key: there is no column '{self.key}'. {suggest(self.key, schema)}")
        return self.key

    def _ensure_topic(self) -> None:
        admin = import_extra("confluent_kafka.admin", "kafka")
        client = Client(self, admin.AdminClient, {"allow.auto.create.topics": False})
        if client.partitions(self.topic) is None:
            with client.asking() as handle:
                handle.create_topics([admin.NewTopic(self.topic)], request_timeout=client.timeout)[self.topic].result()


class Producer:
    def __init__(self, sink: KafkaSink, defaults: Mapping[str, Any], **ours: Any) -> None:
        self._failed: list[Any] = []
        failed = self._failed
        reports = {"delivery.report.only.error": True, "on_delivery": lambda error, _: failed.append(error)}
        self.client = Client(sink, kafka().Producer, {**_DEFAULTS, **defaults, **reports}, **ours)

    def send(self, rows: pl.DataFrame, sink: KafkaSink, key: str | None) -> None:
        topic = sink.topic
        with self.client.asking() as handle:
            produce = handle.produce
            for part in rows.iter_slices(_ENCODED_AT_ONCE):
                keys = flat(part[[key]]).to_series().cast(pl.String).to_list() if key else [None] * part.height
                for value, its_key in zip(encode(sink.format, part).to_list(), keys, strict=True):
                    while True:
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

    def __init__(self, sink: KafkaSink, schema: pl.Schema) -> None:
        self._sink, self._key = sink, sink.key_column(schema)
        self._producer = Producer(sink, {"message.timeout.ms": int(1000 * min(max(1.0, sink.retry_for), 2e6))})

    def write(self, batch: pl.DataFrame) -> None:
        try:
            self._producer.send(batch, self._sink, self._key)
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


class Courier:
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

    def deliver(self, consignment: Consignment, sink: KafkaSink) -> None:
        writer, client = consignment.writer, self._producer.client
        if writer not in self._delivered:
            self._look_up(writer, sink)
        while (rest := consignment.after(self._delivered[writer])).rows.height:
            rows = rest.rows.head(_TRANSACTION_ROWS)
            count = kafka().TopicPartition(sink.topic, 0, rest.first + rows.height)
            with client.asking() as handle:
                handle.begin_transaction()
                self._producer.send(rows, sink, sink.key_column(rows.schema))
                record = partial(handle.send_offsets_to_transaction, [count], self._groups[writer], client.timeout)
                _within(client.timeout + 1, record)
                self._producer.flush()
                handle.commit_transaction(client.timeout)
            self._delivered[writer] = count.offset

    def _look_up(self, writer: str, sink: KafkaSink) -> None:
        client = consumer(sink, group_id=f"{self._name}-{writer}", isolation_level="read_committed")
        with closing(client.handle), client.asking() as handle:
            (count,) = handle.committed([kafka().TopicPartition(sink.topic, 0)], timeout=client.timeout)
            if count.error:
                raise kafka().KafkaException(count.error)
            self._groups[writer], self._delivered[writer] = handle.consumer_group_metadata(), max(0, count.offset)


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


_couriers: dict[tuple[str, str], Courier] = {}
"""Kept from one commit to the next, since starting a transactional producer takes several round trips."""
