import socket
import subprocess
import sys
import threading
from contextlib import closing
from queue import SimpleQueue
from types import SimpleNamespace

import pytest
from feeds import free_port

import wakeline as wl
from wakeline.demo import HARBOUR
from wakeline.engines.flink import cluster
from wakeline.engines.flink.link import Link, Peer, Rendezvous, accept_links
from wakeline.engines.flink.rest import ClusterError, root_cause


def test_a_missing_extra_gives_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyflink", None)
    with pytest.raises(wl.WakelineError, match=r"pip install '\.\[flink\]'"):
        wl.read(HARBOUR).collect(engine="flink")


def test_missing_java_gives_the_remedy(monkeypatch, tmp_path):
    pytest.importorskip("pyflink")
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    for attempt in (cluster.start, lambda: wl.read(HARBOUR).collect(engine="flink")):
        with pytest.raises(wl.WakelineError, match=r"Flink needs Java 17.*apt install"):
            attempt()


@pytest.mark.parametrize(
    ("address", "message"), [("nowhere", "not HOST:PORT"), (None, "No Flink answers.*wakeline cluster start")]
)
def test_a_cluster_that_is_not_there_is_refused_before_any_output(address, message, flink_allowed, tmp_path):
    with pytest.raises(wl.WakelineError, match=message):
        wl.read(HARBOUR).write(f"{tmp_path}/out/", engine="flink", cluster=address or f"127.0.0.1:{free_port()}")
    assert not list(tmp_path.iterdir())


def test_stop_leaves_alone_a_process_that_has_taken_over_a_clusters_id(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    cluster.folder(8081).mkdir(parents=True)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        (cluster.folder(8081) / "jobmanager.pid").write_text(str(other.pid))
        with pytest.raises(wl.WakelineError, match="No cluster was started on port 8081"):
            cluster.stop()
        other.communicate(b"\n")
    assert other.returncode == 0


def test_a_java_stack_is_cut_to_its_first_cause():
    stack = "x.JobException: Recovery is suppressed\n\tat a.b\nCaused by: java.io.IOException: Disk full.\n\tat c.d\n"
    assert root_cause(stack) == "Disk full"


@pytest.fixture
def listening():
    """Where to dial, and the links that were admitted."""
    admitted, over = SimpleQueue(), threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        accept_links(listener, b"secret", admitted.put, over)
        yield Rendezvous(*listener.getsockname(), b"secret"), admitted
        over.set()


def test_peers_call_each_other_and_a_lost_one_ends_a_waiting_call(listening):
    class Desk:
        def divide(self, a, b):
            return a / b

        def leave(self):
            theirs.link.close()

    place, admitted = listening
    with closing(Peer(Link.dial(place, ""))) as ours:
        theirs = Peer(admitted.get(), Desk())
        assert ours.call("divide", 6, 3) == 2
        with pytest.raises(wl.WakelineError, match="ZeroDivisionError: division by zero"):
            ours.call("divide", 1, 0)
        with pytest.raises(ClusterError):
            ours.call("leave")


def test_only_a_worker_that_knows_the_secret_is_admitted(listening):
    place, admitted = listening
    with pytest.raises(ClusterError, match="secret"):
        Link.dial(place._replace(secret=b"another job's"), "")
    with socket.create_connection(place[:2]), closing(Link.dial(place, "")) as link:
        link.send("hello")
        with closing(admitted.get()) as first:
            assert first.receive() == "hello" and admitted.empty()


def test_a_restart_is_noticed_even_if_the_lost_workers_connections_stay_open():
    """They do when a machine loses its power or its network."""
    pytest.importorskip("pyflink")
    from wakeline.engines.flink.crew import Crew
    from wakeline.engines.flink.functions import releases

    def dial():
        link = Link.dial(place, "")
        link.send(releases())
        return link

    with socket.create_server(("127.0.0.1", 0)) as listener:
        place = Rendezvous(*listener.getsockname(), b"secret")
        crew = Crew(SimpleNamespace(listener=listener, rendezvous=place, readers=1, keys={}, over=False), b"", None)
        (first := dial()).receive()
        with closing(Peer(first, SimpleNamespace(conduct=id, join=lambda *_: None))) as reader:
            reader.tell("reader_ready")
            crew.gather()
            crew.check()
            with closing(dial()) as successor, pytest.raises(ClusterError):
                successor.receive()
            with pytest.raises(ClusterError, match="A worker has gone"):
                crew.check()
            crew.hang_up()
