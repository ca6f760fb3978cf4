"""s3:// against a real server."""

import gzip
import json
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack

import polars as pl
import pytest
from connectors.file_support import CLEAN, ROWS, TABLE
from pyarrow.fs import FileSelector, S3FileSystem

import wakeline as wl
from wakeline.connectors import sink_for, source_for

KEY, SECRET = "harbour", "harbour-secret"


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """A client of a server with the bucket `fleet`. The environment points wakeline at it, and at nothing else."""
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (weed) is not installed")
    folder = tmp_path_factory.mktemp("s3")
    user = {"name": "test", "credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    names = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = dict(zip(names, free_ports(len(names)), strict=True))
    command = "weed server -s3 -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3.port.iceberg=0 -master.telemetry=false"
    command += " -master.raftHashicorp -master.volumeSizeLimitMB=64 -volume.max=50 -volume.minFreeSpace=10MiB"
    arguments = ["-dir=.", "-s3.config=s3.json", "-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"]
    arguments += [f"-{name}={port}" for name, port in ports.items()]
    endpoint = f"http://127.0.0.1:{ports['s3.port']}"
    with pytest.MonkeyPatch.context() as patch, (folder / "log").open("w") as log:
        server = subprocess.Popen([*command.split(), *arguments], cwd=folder, stdout=log, stderr=log)
        patch.delenv("AWS_ENDPOINT_URL_S3", raising=False)
        settings = {"ENDPOINT_URL": endpoint, "ACCESS_KEY_ID": KEY, "SECRET_ACCESS_KEY": SECRET, "REGION": "us-east-1"}
        for name, value in (settings | {"EC2_METADATA_DISABLED": "true"}).items():
            patch.setenv(f"AWS_{name}", value)
        try:
            client = S3FileSystem(endpoint_override=endpoint, region="us-east-1", allow_bucket_creation=True)
            deadline = time.monotonic() + 90
            while not _takes_a_file(client):
                assert server.poll() is None and time.monotonic() < deadline, (folder / "log").read_text()[-2000:]
                time.sleep(0.3)
            yield client
        finally:
            server.kill()
            server.wait()


def _takes_a_file(client):
    try:
        client.create_dir("fleet")
        put(client, "fleet/ready", b"yes")
    except OSError:
        return False
    return True


def put(client, key, content):
    with client.open_output_stream(key, compression=None) as file:
        file.write(content)


def keys(client, folder):
    found = client.get_file_info(FileSelector(folder, recursive=True))
    return sorted(info.path.removeprefix(folder + "/") for info in found if info.is_file)


@pytest.mark.server
def test_files_patterns_and_folders_are_read(s3):
    put(s3, "fleet/in/a #1.csv.gz", gzip.compress(CLEAN.encode()))
    with s3.open_output_stream("fleet/in/b.parquet") as file:
        TABLE.reverse().write_parquet(file, row_group_size=1)
    assert wl.read("s3://fleet/in/a #1.csv.gz").collect().rows() == ROWS
    assert wl.read("s3://fleet/in/*.parquet").collect().rows() == ROWS
    assert wl.read("s3://fleet/in").collect().rows() == [row for row in ROWS for _ in range(2)]


@pytest.mark.server
@pytest.mark.parametrize("name", ["a.parquet", "a.csv", "out/"])
def test_outputs_are_committed_and_nothing_else_stays(s3, tmp_path, name):
    folder = f"fleet/{name[-3:].strip('/')}"
    wl.read(TABLE).write(f"s3://{folder}/{name}", checkpoints=tmp_path, checkpoint_every="1ms", batch_rows=1)
    assert wl.read(f"s3://{folder}/{name}").collect().rows() == ROWS
    assert all(key == name or key.startswith("out/part-") for key in keys(s3, folder))


@pytest.mark.server
def test_a_prepared_part_is_invisible_until_it_is_committed(s3):
    sink, job = sink_for("s3://fleet/parts/"), wl.Destination("job1", TABLE.schema, checkpointed=True)
    sink.start(job)
    writer = sink.open(job, "0")
    writer.write(TABLE)
    token = writer.prepare()
    assert not [key for key in keys(s3, "fleet/parts") if key.endswith(".parquet")]
    for _ in range(2):
        sink.commit(job, token)
    [part] = [key for key in keys(s3, "fleet/parts") if key.endswith(".parquet")]
    assert pl.read_parquet(s3.open_input_file(f"fleet/parts/{part}").read()).rows() == ROWS
    with pytest.raises(wl.WakelineError, match="another job's parts"):
        wl.read(TABLE).write("s3://fleet/parts/")


@pytest.mark.server
def test_a_refusal_is_one_line_without_the_secret(s3):
    with pytest.raises(wl.WakelineError, match="s3://fleet/none.csv: there is no such file"):
        wl.read("s3://fleet/none.csv").collect()
    with pytest.raises(wl.WakelineError, match="s3://fleet/ready: cannot read it.* credentials") as error:
        wl.read(f"s3://fleet/ready?access_key={KEY}&secret_key=mistaken").collect()
    assert "mistaken" not in str(error.value)
    with pytest.raises(wl.WakelineError, match="s3://nobucket/a.csv: cannot write it"):
        wl.read(TABLE).write("s3://nobucket/a.csv")


def test_secrets_are_not_part_of_a_sources_name_or_identity():
    source = source_for("s3://fleet/a.csv?access_key=a&secret_key=hush")
    assert "hush" not in f"{source} {source!r} {source.identity()}"
