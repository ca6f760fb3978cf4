import gzip
import json
import pickle
from dataclasses import replace

import geopandas
import polars as pl
import pytest
import shapely
from connectors.file_support import ROWS, TABLE

import wakeline as wl
from wakeline.connectors import sink_for

JOB = wl.Destination("job1", TABLE.schema, checkpointed=True)
READERS = {
    "a.parquet": lambda path: pl.read_parquet(path)["name"].to_list(),
    "a.csv": lambda path: pl.read_csv(path)["name"].to_list(),
    "a.csv.gz": lambda path: pl.read_csv(gzip.decompress(path.read_bytes()))["name"].to_list(),
    "a.jsonl": lambda path: [json.loads(line)["name"] for line in path.read_bytes().splitlines()],
    "a.json": lambda path: [row["name"] for row in json.loads(path.read_bytes())],
    "a.geojson": lambda path: [each["properties"]["name"] for each in json.loads(path.read_bytes())["features"]],
    "out/": lambda path: pl.read_parquet(path)["name"].to_list(),
}


def prepared(writer, rows):
    writer.write(rows)
    return json.loads(json.dumps(writer.prepare()))


@pytest.mark.parametrize("name", READERS)
def test_what_is_written_reads_back(tmp_path, name):
    wl.read(TABLE).write(f"{tmp_path}/{name}")
    assert wl.read(tmp_path / name).collect().select(TABLE.columns).rows() == ROWS
    assert [path.name for path in tmp_path.iterdir()] == [name.rstrip("/")]


@pytest.mark.parametrize("name", READERS)
def test_an_empty_result_is_a_valid_output(tmp_path, name):
    wl.read(TABLE).filter(pl.col("lon") > 100).write(f"{tmp_path}/{name}")
    assert READERS[name](tmp_path / name) == []


@pytest.mark.parametrize("name", READERS)
def test_each_row_is_written_once_across_a_crash(tmp_path, name):
    sink = sink_for(f"{tmp_path}/{name}")
    sink.start(JOB)
    writer = sink.open(JOB, "z")
    sink.commit(JOB, prepared(writer, TABLE[:1]))
    checkpointed = prepared(writer, TABLE[1:2])
    prepared(writer, TABLE[2:])
    writer.write(TABLE)
    writer.close()

    sink, resumed = pickle.loads(pickle.dumps(sink)), replace(JOB, resumed=True)
    for _ in range(2):
        sink.commit(resumed, checkpointed)
    sink.start(resumed)
    last = prepared(sink.open(resumed, "a"), TABLE[2:])
    for _ in range(2):
        sink.commit(resumed, last)
        sink.finish(resumed)
    assert READERS[name](tmp_path / name) == ["Læsø", "Anna", "Bo"]
    assert len(list(tmp_path.iterdir())) == 1


def test_a_folder_shows_only_committed_parts_while_several_writers_run(tmp_path):
    sink = sink_for(tmp_path)
    sink.start(JOB)
    one, other = sink.open(JOB, "0"), sink.open(JOB, "1")
    tokens = [prepared(one, TABLE[:1]), prepared(other, TABLE[1:])]
    sink.commit(JOB, tokens[0])
    assert pl.read_parquet(tmp_path).rows() == ROWS[:1]
    sink.commit(JOB, tokens[1])
    assert pl.read_parquet(tmp_path).rows() == ROWS
    sink.finish(JOB)


def test_another_jobs_parts_are_refused(tmp_path):
    wl.read(TABLE).write(tmp_path)
    with pytest.raises(wl.WakelineError, match="holds another job's parts"):
        wl.read(TABLE).write(tmp_path)
    assert pl.read_parquet(tmp_path).height == 3


def test_a_failed_job_leaves_the_earlier_file_alone(tmp_path):
    (tmp_path / "a.csv").write_text("earlier")
    with pytest.raises(wl.WakelineError):
        wl.read(TABLE).select(pl.col("name").cast(pl.Int64)).write(tmp_path / "a.csv")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_what_a_killed_job_left_is_cleared(tmp_path):
    sink, killed = sink_for(tmp_path / "a.csv"), replace(JOB, checkpointed=False)
    sink.start(killed)
    sink.commit(killed, prepared(sink.open(killed, "0"), TABLE))
    wl.read(TABLE[:1]).write(tmp_path / "a.csv")
    assert [pl.read_csv(path).height for path in tmp_path.iterdir()] == [1]


def test_a_job_does_not_resume_without_its_staged_rows(tmp_path):
    with pytest.raises(wl.WakelineError, match="are gone, so the job cannot resume"):
        sink_for(tmp_path / "a.csv").start(replace(JOB, resumed=True))


def test_a_replaced_file_keeps_its_permissions_and_its_link(tmp_path):
    (tmp_path / "private.csv").touch(0o600)
    (tmp_path / "link.csv").symlink_to("private.csv")
    wl.read(TABLE).write(tmp_path / "link.csv")
    assert (pl.read_csv(tmp_path / "private.csv").height, (tmp_path / "private.csv").stat().st_mode & 0o777) == (
        3,
        0o600,
    )


@pytest.mark.parametrize("name", ["a.geojson", "a.parquet"])
def test_a_geometry_column_is_the_geometry(tmp_path, name):
    line = shapely.LineString([(0, 0), (1, 1)])
    wl.read(pl.DataFrame({"n": [1, 2], "geometry": [line.wkb, None]})).write(tmp_path / name)
    frame = (geopandas.read_file if name == "a.geojson" else geopandas.read_parquet)(tmp_path / name)
    assert (list(frame.geometry), list(frame["n"])) == ([line, None], [1, 2])


def test_the_widest_integers_fit_in_parquet(tmp_path):
    wl.read(pl.DataFrame({"n": pl.Series([10**30], dtype=pl.Int128)})).write(tmp_path / "a.parquet")
    assert pl.read_parquet(tmp_path / "a.parquet").item() == 10**30


def test_geojson_without_a_geometry_column_has_points(tmp_path):
    wl.read(TABLE[:2].with_columns(lon=pl.Series([11.25, float("nan")]))).write(tmp_path / "a.geojson")
    features = json.loads((tmp_path / "a.geojson").read_bytes())["features"]
    assert [each["geometry"] for each in features] == [{"type": "Point", "coordinates": [11.25, 55.5]}, None]


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.shp", "does not tell a format"), ("a.geojson", "GeoJSON needs"), ("file/a.csv", "a.csv: cannot write it")],
)
def test_an_impossible_output_gets_one_line(tmp_path, name, message):
    (tmp_path / "file").touch()
    with pytest.raises(wl.WakelineError, match=message):
        wl.read(TABLE).select("name").write(tmp_path / name)
