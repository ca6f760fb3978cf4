"""A running cluster, through Flink's REST interface."""

import json
import time
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import ProxyHandler, Request, build_opener

from wakeline.connectors.network import problem
from wakeline.errors import WakelineError

OVER = ("FINISHED", "FAILED", "CANCELED", "SUSPENDED")
_ASK_EVERY = 0.03
_START_WITHIN = 300


class ClusterError(WakelineError):
    """The cluster has failed, and not the job's own code or data, so another try may succeed."""


class NotSaved(ClusterError):
    """A checkpoint has failed. It says more than the failure of the job that follows."""


class Rest:
    def __init__(self, address: str) -> None:
        try:
            parts = urlsplit("//" + address.removeprefix("http://").rstrip("/"))
            if not parts.hostname or not parts.port or parts.path:
                raise ValueError(address)
        except ValueError:
            raise WakelineError(f"cluster: '{address}' is not HOST:PORT. Write it as in localhost:8081.") from None
        self.host, self.port, self.address = parts.hostname, parts.port, parts.netloc
        self._opener = build_opener(ProxyHandler({}))

    def ask(self, path: str, body: Any = None, method: str | None = None) -> Any:
        content = None if body is None else json.dumps(body).encode()
        request = Request(f"http://{self.address}/{path}", content, {"Content-Type": "application/json"}, method=method)
        try:
            with self._opener.open(request, timeout=30) as response:
                return json.load(response)
        except HTTPError as error:
            with error:
                text = error.read().decode(errors="replace").replace("\\n", "\n")
            raise ClusterError(f"Flink at {self.address} refused a request: {root_cause(text)}.") from error
        except (OSError, HTTPException, ValueError) as error:
            raise ClusterError(
                f"No Flink answers at {self.address} ({problem(getattr(error, 'reason', error))}). "
                "Give the port of its web interface, or start one with `wakeline cluster start`."
            ) from error

    def configuration(self) -> dict[str, str]:
        return {entry["key"]: entry["value"] for entry in self.ask("jobmanager/config")}

    def free_slots(self) -> int:
        return self.ask("overview")["slots-available"]

    def await_slots(self, slots: int, alive: Callable[[], bool] = lambda: True) -> bool:
        """Wait for a cluster that is starting, and give whether it did."""
        deadline = time.monotonic() + _START_WITHIN
        while time.monotonic() < deadline and alive():
            with suppress(ClusterError):
                if self.free_slots() >= slots:
                    return True
            time.sleep(0.1)
        return False

    def state(self, job: str) -> str:
        return self.ask(f"jobs/{job}/status")["status"]

    def failure(self, job: str) -> str | None:
        entries = self.ask(f"jobs/{job}/exceptions")["exceptionHistory"]["entries"]
        return root_cause(entries[0]["stacktrace"]) if entries else None

    def checkpoint(self, job: str, folder: str) -> str:
        """Take a checkpoint of a job that keeps them in `folder`, and give its place."""
        number = self._completed(f"jobs/{job}/checkpoints", {"checkpointType": "FULL"})["checkpointId"]
        return f"{folder}/{job}/chk-{number}"

    def savepoint(self, job: str, folder: str) -> str:
        return self._completed(f"jobs/{job}/savepoints", {"target-directory": folder})["location"]

    def finish(self, job: str, folder: str) -> None:
        """Flink shows an endless job as finished only if it stops with a savepoint, so take one and throw it away."""
        stopped = self._completed(f"jobs/{job}/stop", {"targetDirectory": folder}, f"jobs/{job}/savepoints")
        self._completed("savepoint-disposal", {"savepoint-path": stopped["location"]})

    def cancel(self, job: str) -> None:
        if self.state(job) not in OVER:
            self.ask(f"jobs/{job}?mode=cancel", method="PATCH")

    def await_over(self, job: str, patience: float) -> bool:
        deadline = time.monotonic() + patience
        while not (over := self.state(job) in OVER) and time.monotonic() < deadline:
            time.sleep(_ASK_EVERY)
        return over

    def _completed(self, path: str, body: Any, results: str | None = None) -> Any:
        request = self.ask(path, body)["request-id"]
        while (answer := self.ask(f"{results or path}/{request}"))["status"]["id"] != "COMPLETED":
            time.sleep(_ASK_EVERY)
        operation = answer.get("operation") or {}
        if failure := operation.get("failure-cause") or operation.get("failureCause"):
            raise NotSaved(
                f"Flink could not save the job's state: {root_cause(failure['stack-trace'])}. "
                "Check that every machine of the cluster can write to the checkpoints."
            )
        return operation


def root_cause(stack: str) -> str:
    """The one line of a Java stack that says what happened."""
    line = stack.rpartition("Caused by: ")[2].strip().partition("\n")[0]
    return (line.partition("Exception: ")[2] or line).rstrip(". ")[:400]
