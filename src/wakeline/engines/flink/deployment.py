"""A job's place on a cluster. It lasts through Flink's restarts, while the workers come and go."""

import secrets
import socket
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from tempfile import gettempdir
from typing import Self
from urllib.parse import urlsplit

from wakeline.connectors import network
from wakeline.engines.flink import java, lowering
from wakeline.engines.flink.link import Rendezvous
from wakeline.engines.flink.rest import OVER, ClusterError, NotSaved, Rest
from wakeline.errors import WakelineError
from wakeline.planning.steps import Stage
from wakeline.runtime.job import Job
from wakeline.runtime.settings import Settings

_MOST_TASKS_IN_ONE_PROCESS = 8
_OVER_WITHIN = 120


class Deployment:
    """Nothing is started before `submit`. Leaving cancels a job that has not finished, which keeps its checkpoints."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._closing = settings, ExitStack()
        self.job: str | None = None
        if settings.cluster:
            self.rest = Rest(settings.cluster)
            self.rest.free_slots()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._closing.close()

    @property
    def over(self) -> bool:
        return self.job is None or self.rest.state(self.job) in OVER

    def displace(self, job: str, abandoned: bool) -> None:
        """See off the Flink job that wrote the checkpoint. One whose client has gone would soon fail by itself."""
        with suppress(ClusterError):  # this cluster may never have heard of it
            if self._settings.cluster:
                if abandoned:
                    self.rest.cancel(job)
                if not self.rest.await_over(job, _OVER_WITHIN / 2):
                    raise WakelineError(f"{self._settings.checkpoints}: a job is running on these. Stop it first.")

    def submit(self, job: Job, options: Mapping[str, object], earlier_stages: Iterable[int] = ()) -> None:
        """Flink gives state back only to the operator that stored it, so each of `earlier_stages` has to have one."""
        tasks = self._parallelism()
        stages = {stage.steps[0].number: stage for stage in job.stages}
        self.keys = {head: lowering.task_keys(1 if stage.single else tasks) for head, stage in stages.items()}
        stages |= {head: Stage([]) for head in earlier_stages if head not in stages}
        self.readers = tasks if job.live else min(tasks, len(job.inputs))
        if not self._settings.cluster:
            channels = tasks * tasks * sum(1 + len(stage.steps[0].edges) for stage in job.stages)
            self.rest = self._closing.enter_context(java.mini_cluster(tasks, channels))
        self._listen()
        self.job = lowering.submit(self.rest, stages, self.keys, self.readers, self.rendezvous, options)
        self._closing.callback(self.cancel)

    def finish(self) -> None:
        self.rest.finish(str(self.job), f"file:///{gettempdir().lstrip('/')}")

    def cancel(self) -> None:
        with suppress(ClusterError):
            if self.job:
                self.rest.cancel(self.job)
                self.rest.await_over(self.job, _OVER_WITHIN)

    def explain(self, trouble: ClusterError) -> WakelineError:
        """What Flink knows of why the job was lost."""
        with suppress(ClusterError):
            if self.job and not isinstance(trouble, NotSaved):
                self.rest.await_over(self.job, 0 if self._settings.checkpoints else _OVER_WITHIN)
                if self.rest.state(self.job) in ("CANCELLING", "CANCELED"):
                    return WakelineError(f"The job was cancelled on the cluster at {self.rest.address}.")
                if cause := self.rest.failure(self.job):
                    remedy = (
                        "Run it again to resume."
                        if self._settings.checkpoints
                        else "Only `checkpoints` let it recover."
                    )
                    return WakelineError(f"The job failed on Flink: {cause}. {remedy}")
        return trouble

    def _parallelism(self) -> int:
        wanted, given = self._settings.parallelism, "parallelism" in self._settings.model_fields_set
        if not self._settings.cluster:
            return wanted if given else min(wanted, _MOST_TASKS_IN_ONE_PROCESS)
        free = self.rest.free_slots()
        if not free or (given and wanted > free):
            raise WakelineError(
                f"Flink at {self.rest.address} has {free} free slots, and the job needs {wanted if given else 1}. "
                "Lower the parallelism, or add task managers."
            )
        return min(wanted, free)

    def _listen(self) -> None:
        """On the address by which this machine reaches the cluster: for one on this machine, that is loopback."""
        address = self._settings.client_address or ""
        try:
            named = urlsplit(f"//{address}")
            port = named.port or 0
        except ValueError:
            raise WakelineError(f"client_address: '{address}' is not HOST or HOST:PORT, as in 10.0.0.5:7077.") from None
        with socket.create_connection((self.rest.host, self.rest.port)) as route:
            own_host = route.getsockname()[0]
        self.listener = self._closing.enter_context(network.bound(own_host, port, socket.SOCK_STREAM, "client_address"))
        self.rendezvous = Rendezvous(
            named.hostname or own_host, self.listener.getsockname()[1], secrets.token_bytes(32)
        )
