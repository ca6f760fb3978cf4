"""A consumer group's offsets, committed only so that lag monitors can see how far a job is."""

import logging
import threading
from typing import Any

from wakeline.connectors.kafka.client import admin, kafka

_log = logging.getLogger("wakeline")


class GroupOffsets:
    """A thread of its own sends them, so that a broker which is away or refuses holds nothing up."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._latest: dict[int, int] = {}
        self._sending = self._warned = False

    def __reduce__(self) -> tuple[type, tuple[()]]:
        return GroupOffsets, ()

    def commit(self, source: Any, partition: int, offset: int) -> None:
        with self._lock:
            self._latest[partition] = offset
            if not self._sending:
                self._sending = True
                threading.Thread(target=self._send, args=[source], name=f"wakeline {source}", daemon=False).start()

    def _send(self, source: Any) -> None:
        client = admin(source)
        while True:
            with self._lock:
                offsets, self._latest, self._sending = self._latest, {}, bool(self._latest)
            if not offsets:
                return
            places = [kafka().TopicPartition(source.topic, *each) for each in offsets.items()]
            request = kafka().ConsumerGroupTopicPartitions(source.group, places)
            try:
                answers = client.handle.alter_consumer_group_offsets([request], request_timeout=client.timeout)
                errors = [each.error for each in answers[source.group].result().topic_partitions if each.error]
            except kafka().KafkaException as error:
                errors = [error.args[0]]
            if errors and not self._warned:
                self._warned = True
                _log.warning("%s: the group '%s' will not show the lag: %s.", source, source.group, errors[0].str())
