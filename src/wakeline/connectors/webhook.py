"""Alerts by HTTP POST, each with an id by which the receiver can tell a repeat."""

import hashlib

import polars as pl
from pydantic import Field

from wakeline.connectors.web import WebClient, WebOptions
from wakeline.contracts.sink import Destination, Sink, Writer
from wakeline.errors import WakelineError
from wakeline.formats.writing import encode

ALERT_ID = "alert_id"


class WebhookSink(WebOptions, Sink):
    """Each row is posted as a JSON object with an `alert_id`, at once and at least once."""

    batch: int | None = Field(None, gt=0)
    """Post arrays of up to this many alerts, instead of one alert at a time."""

    def start(self, destination: Destination) -> None:
        if ALERT_ID in destination.schema:
            raise WakelineError(f"{self}: each alert is given an '{ALERT_ID}'. Rename the column that has that name.")

    def open(self, destination: Destination, writer: str) -> Writer:
        return WebhookWriter(self)


class WebhookWriter(Writer):
    def __init__(self, sink: WebhookSink) -> None:
        # A redirect would turn the POST into a GET, and the alert would be lost in silence.
        self._sink, self._client = sink, WebClient(sink, redirects=0)

    def write(self, batch: pl.DataFrame) -> None:
        for rows in batch.iter_slices(self._sink.batch) if self._sink.batch else [batch]:
            alerts = [(digest := _digest(row), f'{{"{ALERT_ID}":"{digest}",{row[1:]}') for row in encode("json", rows)]
            if self._sink.batch:
                array = f"[{','.join(alert for _, alert in alerts)}]"
                alerts = [(_digest(array), array)]
            for digest, body in alerts:
                self._post(digest, body.encode())

    def close(self) -> None:
        self._client.close()

    def _post(self, key: str, body: bytes) -> None:
        headers = {"Content-Type": "application/json", "Idempotency-Key": key}
        self._sink.retried(lambda: self._client.request("POST", headers, body))


def _digest(text: str) -> str:
    """The content alone decides, since only that is the same after a restart or at another parallelism."""
    return hashlib.sha256(text.encode()).hexdigest()[:32]
