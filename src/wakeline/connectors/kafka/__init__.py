"""Apache Kafka, through librdkafka."""

from wakeline.connectors.kafka.sink import KafkaSink
from wakeline.connectors.kafka.source import KafkaSource

__all__ = ["KafkaSink", "KafkaSource"]
