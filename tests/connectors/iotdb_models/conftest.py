import secrets

import pytest
from connectors.iotdb_models import server as servers


def _serve(tmp_path_factory, **settings):
    pytest.importorskip("iotdb.Session")
    if reason := servers.missing():
        pytest.skip(reason)
    with servers.running(tmp_path_factory.mktemp("iotdb"), **settings) as server:
        yield server


@pytest.fixture(scope="session")
def iotdb(tmp_path_factory):
    yield from _serve(tmp_path_factory)


@pytest.fixture
def iotdb_in_nanoseconds(tmp_path_factory):
    yield from _serve(tmp_path_factory, timestamp_precision="ns")


@pytest.fixture(scope="session")
def _database(iotdb):
    """Tests share it, since each database costs the server seconds and memory."""
    database = servers.Database(iotdb)
    database.do(f"CREATE DATABASE {database.name}")
    return database


@pytest.fixture
def db(_database):
    _database.server.start()
    return _database


@pytest.fixture
def table():
    """A name that no other test uses."""
    return f"t{secrets.token_hex(4)}"
