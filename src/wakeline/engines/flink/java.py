"""The Java process beside the client, which builds jobs and can hold a mini-cluster."""

import atexit
import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from subprocess import PIPE, Popen
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

from wakeline.engines.flink import distribution
from wakeline.engines.flink.rest import ClusterError, Rest, root_cause
from wakeline.errors import WakelineError

_starting = threading.Lock()


def jvm() -> Any:
    """Java's packages. The process starts on first use, and ends with this one."""
    with _starting:
        return _started()[0]


@cache
def _started() -> tuple[Any, TemporaryDirectory[str]]:
    distribution.home()
    from pyflink import java_gateway, pyflink_gateway_server

    scratch = TemporaryDirectory(prefix="wakeline-flink-", ignore_cleanup_errors=True)
    logs = Path(os.environ.get("FLINK_LOG_DIR") or scratch.name)
    logs.mkdir(parents=True, exist_ok=True)

    def start(command: list[str], env: dict[str, str], **_: Any) -> Popen[bytes]:
        """In a session of its own, so that it outlives Ctrl-C for long enough to take a savepoint."""
        places = [f"-Dlog.file={logs}/flink.log", f"-Djava.io.tmpdir={scratch.name}", f"-XX:ErrorFile={logs}/crash.log"]
        at = command.index("-cp")
        command[at:at] = [*distribution.JAVA_OPTIONS.split(), "-XX:TieredStopAtLevel=1", *places]
        with (logs / "flink.err").open("wb") as errors:
            env = env | distribution.environment(logs)
            process = Popen(command, stdin=PIPE, stderr=errors, env=env, start_new_session=True)
        # Left to end by itself, it can crash as the libraries of its embedded Python are unloaded.
        atexit.register(process.wait)
        atexit.register(process.kill)
        return process

    try:
        # PyFlink has no other way to be told how, and would leave the errors in a pipe that nobody reads.
        with patch.object(pyflink_gateway_server, "Popen", start):
            gateway = java_gateway.get_gateway()
    except AttributeError as error:  # as it looks for that pipe
        said = (logs / "flink.err").read_text(errors="replace").strip().partition("\n")[0][:200]
        raise WakelineError(f"Java did not start ({said}). Flink needs Java 17: point JAVA_HOME at it.") from error
    # Or each Java object that Python drops afterwards would complain that the process has gone.
    atexit.register(setattr, gateway._gateway_client, "is_connected", False)
    return gateway.jvm, scratch


def configuration(options: Mapping[str, object]) -> Any:
    built = jvm().org.apache.flink.configuration.Configuration()
    for name, value in options.items():
        built.setString(name, str(value))
    return built


@contextmanager
def explained(doing: str) -> Iterator[None]:
    """Turn a Java stack into its one telling line."""
    jvm()
    from py4j.protocol import Py4JError
    from pyflink.util.exceptions import JavaException

    try:
        yield
    except (Py4JError, JavaException) as error:
        raise ClusterError(f"Flink could not {doing}: {root_cause(str(error))}.") from error


@contextmanager
def mini_cluster(slots: int, channels: int) -> Iterator[Rest]:
    """Flink's own mini-cluster, with the buffers for so many connections between tasks."""
    buffers = f"{64 + channels // 8}m"
    options = {
        **dict.fromkeys(["rest.address", "rest.bind-address", "jobmanager.bind-host"], "127.0.0.1"),
        **dict.fromkeys(["taskmanager.bind-host", "taskmanager.host"], "127.0.0.1"),
        **dict.fromkeys(["taskmanager.memory.network.min", "taskmanager.memory.network.max"], buffers),
        **distribution.python_options(),
        **distribution.s3_options(),
        "rest.bind-port": 0,
        "web.submit.enable": False,
        "taskmanager.memory.managed.size": f"{128 * slots}m",
    }
    flink = jvm().org.apache.flink
    with explained("start its mini-cluster"):
        settings = configuration(options)
        plugins = flink.core.plugin.PluginUtils.createPluginManagerFromRootFolder(settings)
        flink.core.fs.FileSystem.initialize(settings, plugins)
        builder = flink.runtime.minicluster.MiniClusterConfiguration.Builder()
        built = builder.setConfiguration(settings).setNumTaskManagers(1).setNumSlotsPerTaskManager(slots).build()
        cluster = flink.runtime.minicluster.MiniCluster(built)
        cluster.start()
    try:
        rest = Rest(f"127.0.0.1:{cluster.getRestAddress().get().getPort()}")
        if not rest.await_slots(slots):
            raise WakelineError("Flink's mini-cluster did not start. Set FLINK_LOG_DIR to keep the logs that say why.")
        yield rest
    finally:
        with explained("stop its mini-cluster"):
            cluster.close()
