"""A pipeline inside a user's own PyFlink job."""

import polars as pl
import pytest
from engines.flink.flink_support import assert_same_rows

import wakeline as wl
from wakeline.demo import HARBOUR, ZONES

pytestmark = [pytest.mark.server, pytest.mark.usefixtures("flink_allowed")]


def test_a_pipeline_in_a_users_job_gives_the_local_rows_through_a_restart(tmp_path, monkeypatch):
    from pyflink.common import Configuration, Duration, Instant, Row, Types, WatermarkStrategy
    from pyflink.datastream import StreamExecutionEnvironment

    from wakeline.engines.flink import distribution, java

    table = pl.read_parquet(HARBOUR).sort("time", maintain_order=True).head(6000)
    rows, failed = table.with_columns(pl.col("time").dt.epoch("s")).rows(), tmp_path / "failed"

    def fix(number):
        if number == 4000 and not failed.exists():
            failed.touch()
            raise RuntimeError("a passing fault")
        mmsi, second, lon, lat = rows[number]
        return Row(mmsi, Instant(second, 0), lon, lat)

    class Stamp:
        def extract_timestamp(self, row, _):
            return row[1].to_epoch_milli()

    monkeypatch.setenv("_python_worker_execution_mode", "process")
    options = {
        "python.executable": distribution.python_options()["python.executable"],
        "python.fn-execution.bundle.size": 200,
        "parallelism.default": 1,
        "execution.checkpointing.interval": "200ms",
        "execution.checkpointing.dir": tmp_path.as_uri(),
        "restart-strategy.type": "fixed-delay",
        "rest.bind-address": "127.0.0.1",
    }
    settings = Configuration(j_configuration=java.configuration(options))
    environment = StreamExecutionEnvironment.get_execution_environment(settings)
    fix_type = Types.ROW_NAMED(table.columns, [Types.LONG(), Types.INSTANT(), Types.DOUBLE(), Types.DOUBLE()])
    watermarks = WatermarkStrategy.for_bounded_out_of_orderness(Duration.of_seconds(1)).with_timestamp_assigner(Stamp())
    numbers = environment.from_collection(list(range(len(rows))), Types.INT())
    fixes = numbers.map(fix, fix_type).assign_timestamps_and_watermarks(watermarks)

    with pytest.raises(wl.WakelineError, match="ROW_NAMED"):
        wl.apply_to_datastream(numbers, lambda stream: stream)
    with pytest.raises(wl.WakelineError, match="needs rows of more than one 'mmsi'"):
        wl.apply_to_datastream(fixes, lambda stream: stream.tracks().encounters("100m"), by="mmsi")
    crossings = wl.apply_to_datastream(fixes, lambda stream: stream.tracks().geofence(ZONES), by="mmsi")
    crossings.set_parallelism(2)

    def plain(row):
        return [each.seconds * 10**6 + each.nanos // 1000 if isinstance(each, Instant) else each for each in row]

    expected = wl.read(table).tracks().geofence(ZONES).collect().with_columns(pl.col("time").dt.epoch("us"))
    assert crossings.get_type().get_field_names() == expected.columns
    with crossings.map(plain).execute_and_collect() as results:
        assert_same_rows(pl.DataFrame(list(results), expected.schema, orient="row"), expected)
    assert failed.exists()
