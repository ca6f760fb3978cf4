"""Live time over the partitions of a real Kafka topic."""

from itertools import takewhile

import polars as pl
import pytest
from confluent_kafka import Producer
from connectors.server_support import serve
from connectors.servers import Kafka
from harness import fixes
from watching import Watched

import wakeline as wl
from wakeline.demo import HARBOUR

pytestmark = [pytest.mark.server, pytest.mark.xdist_group("kafka")]


@pytest.fixture(scope="module")
def broker():
    yield from serve(Kafka())


@pytest.fixture
def send(broker):
    """Rows go to the partition named, or else by the key in their first column."""
    producer = Producer({"bootstrap.servers": broker.brokers, "enable.idempotence": True, "log_level": 0})

    def send(topic, rows, partition=-1):
        for part in rows.iter_slices(50_000):
            lines = part.with_columns(pl.col("time").dt.to_string("%FT%TZ")).write_ndjson().splitlines()
            for key, line in zip(part[:, 0].cast(str), lines, strict=True):
                producer.produce(topic, line, key, partition)
            assert producer.flush(120) == 0

    return send


def fleet(seconds, ids="abc"):
    return pl.concat(fixes(*((step, step / 1e5, 0) for step in range(seconds)), id=id) for id in ids).sort("time")


def test_a_day_in_order_over_24_partitions_loses_no_row(broker, send):
    day = pl.read_parquet(HARBOUR).sort("time", maintain_order=True)
    send(topic := broker.topic(24), day)
    with Watched(wl.read(f"kafka://{broker.brokers}/{topic}").window(wl.tumbling("1h")).agg(pl.len())) as job:
        job.until(lambda: job.summary.read == day.height)
        assert not job.end().set_aside
        assert pl.concat(job.batches)["len"].sum() == day.height


@pytest.mark.parametrize("pace", [0, 1], ids=["frozen", "slow"])
def test_a_wrong_clock_alone_in_a_partition_does_not_stop_the_output(broker, send, pace):
    send(topic := broker.topic(2), fleet(600), partition=0)
    with Watched(wl.read(f"kafka://{broker.brokers}/{topic}", idle="1h").tracks()) as job:
        for step in takewhile(lambda _: job.rows < 1500, range(300)):
            send(topic, fixes((pace * step - 7200, 1.0, 1.0), id="x"), partition=1)
            job.for_a_while()
        assert job.rows >= 1500


def test_a_backlog_does_not_wait_for_an_empty_partition(broker, send):
    send(topic := broker.topic(2), fleet(100_000), partition=0)
    with Watched(wl.read(f"kafka://{broker.brokers}/{topic}").tracks()) as job:
        job.until(lambda: job.rows)
        assert job.summary.read < 300_000
        assert not job.intake.feeds["0/1"].clock.idle
