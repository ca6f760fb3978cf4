"""s3:// against a real server."""

import gzip
import os

import polars as pl
import pytest
from connectors import s3_server
from connectors.file_support import CLEAN, ROWS, TABLE
from connectors.s3_server import KEY, put
from pyarrow.fs import FileSelector

import wakeline as wl
from wakeline.connectors import sink_for, source_for

s3 = s3_server.s3


def keys(client, folder):
    found = client.get_file_info(FileSelector(folder, recursive=True))
    return sorted(info.path.removeprefix(folder + "/") for info in found if info.is_file)


@pytest.mark.server
def test_files_patterns_and_folders_are_read(s3):
    put(s3, "fleet/in/a #1.csv.gz", gzip.compress(CLEAN.encode()))
    with s3.open_output_stream("fleet/in/b.parquet") as file:
        TABLE.reverse().write_parquet(file, row_group_size=1)
    assert wl.read("s3://fleet/in/a #1.csv.gz").collect().rows() == ROWS
    endpoint = os.environ["AWS_ENDPOINT_URL"].replace("127.0.0.1", "localhost")
    assert wl.read(f"s3://fleet/in/*.parquet?endpoint={endpoint}").collect().rows() == ROWS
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
    with pytest.raises(wl.WakelineError, match=r"s3://fleet/none.csv: there is no such file"):
        wl.read("s3://fleet/none.csv").collect()
    with pytest.raises(wl.WakelineError, match=r"s3://fleet/ready: cannot read it.* credentials") as error:
        wl.read(f"s3://fleet/ready?access_key={KEY}&secret_key=mistaken").collect()
    assert "mistaken" not in str(error.value)
    with pytest.raises(wl.WakelineError, match=r"s3://fleet/a.csv: cannot write it"):
        wl.read(TABLE).write(f"s3://fleet/a.csv?access_key={KEY}&secret_key=mistaken")


def test_secrets_are_not_part_of_a_sources_name_or_identity():
    source = source_for("s3://fleet/a.csv?access_key=a&secret_key=hush")
    assert "hush" not in f"{source} {source!r} {source.identity()}"
