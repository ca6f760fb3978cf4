"""Running a job on Flink, through as many of its restarts as make progress."""

import logging
from collections.abc import Sequence

from wakeline.contracts.sink import Sink
from wakeline.engines.flink import distribution
from wakeline.engines.flink.rest import ClusterError
from wakeline.planning import plan
from wakeline.runtime.control import Control
from wakeline.runtime.settings import Settings
from wakeline.runtime.summary import Summary

_MOST_ATTEMPTS_IN_VAIN = 4
_log = logging.getLogger("wakeline")


def run(
    outputs: Sequence[tuple[Sink, plan.Node]], rejects: Sink | None, settings: Settings, control: Control
) -> Summary:
    distribution.home()
    from wakeline.engines.flink.client import FlinkRun
    from wakeline.engines.flink.deployment import Deployment

    with Deployment(settings) as deployment:
        in_vain = 0
        while True:
            # When Flink sets the tasks back to the last checkpoint, the account and the outputs go back with them.
            attempt = FlinkRun(outputs, rejects, settings, control, deployment)
            try:
                with attempt:
                    return attempt.complete()
            except ClusterError as trouble:
                in_vain = 1 if attempt.has_saved else in_vain + 1
                if not settings.checkpoints or in_vain == _MOST_ATTEMPTS_IN_VAIN or deployment.over:
                    raise deployment.explain(trouble) from trouble
                _log.warning("%s Going back to the last checkpoint, once Flink has restarted the job.", trouble)
