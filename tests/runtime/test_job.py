from dataclasses import dataclass

import polars as pl
import pytest
from harness import fixes, track

import wakeline as wl
from wakeline.connectors.memory import MemorySink
from wakeline.demo import HARBOUR
from wakeline.runtime.intake.watermarks import FeedTime, input_watermarks
from wakeline.runtime.job import Job


def bound(stream):
    return Job([(MemorySink(take=print), stream._node)])


def test_columns_that_the_job_does_not_use_are_not_read():
    table = fixes((0, 0, 0)).with_columns(used=1, unused=2)
    job = bound(wl.read(table).tracks().motion().select("id", "odometer_m", more=pl.col("used") + 1))
    assert job.inputs[0].layouts[0].columns.names() == ["id", "time", "lon", "lat", "used"]


def test_consumers_of_segments_run_in_the_task_of_tracks():
    job = bound(track((0, 0, 0)).with_columns(x=1).motion().filter(pl.col("x") > 0))
    kinds = [[step.operator.kind for step in stage.steps] for stage in job.stages]
    assert kinds == [["fixes"], ["tracks", "with_columns", "motion", "filter", "relink"], ["sort", "write"]]


def test_two_outputs_take_one_pass(tmp_path):
    tracks = wl.read(HARBOUR).tracks(trust_positions=True)
    summary = wl.run({tmp_path / "all.parquet": tracks, f"{tmp_path}/north/": tracks.filter(pl.col("lat") > 40.7)})
    day = pl.read_parquet(HARBOUR)
    assert summary.read == pl.read_parquet(tmp_path / "all.parquet").height == day.height
    assert pl.read_parquet(tmp_path / "north/*.parquet").height == (day["lat"] > 40.7).sum()


def test_streams_that_clean_one_input_alike_count_a_row_once(tmp_path):
    source = wl.read(pl.DataFrame({"id": 1, "time": [1e9, 1e9, 1e9 + 1], "lon": 1.0, "lat": 0.0}))
    summary = wl.run({tmp_path / "a.csv": source.tracks(), tmp_path / "b.csv": source.tracks().motion()})
    assert (summary.read, summary.used, summary.set_aside) == (3, 2, {"duplicate": 1})


def test_a_warning_names_the_users_line(tmp_path):
    sparse = wl.read(pl.DataFrame({"id": 1, "time": [1e9, 1e9 + 7200], "lon": 1.0, "lat": 0.0})).tracks()
    with pytest.warns(wl.WakelineWarning, match="max_gap") as given:
        sparse.collect()
        sparse.write(tmp_path / "a.csv")
    assert [each.filename for each in given] == [__file__] * 2


def test_leaving_a_loop_stops_the_job():
    seen = []

    @dataclass
    class Spy(wl.Operator):
        def bind(self, schemas):
            return schemas[0]

        def process(self, port, batch):
            seen.append(batch.height)
            yield batch

    for _ in wl.read(HARBOUR).apply(Spy()).batches(batch_rows=100):
        break
    assert 0 < sum(seen) < 5000


def test_a_failing_step_is_named_and_leaves_the_old_output(tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(wl.WakelineError, match=r"with_columns"):
        track((0, 0, 0)).with_columns(n=pl.col("id").cast(int)).write(tmp_path / "out.csv")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out.csv", "earlier")]


def test_a_job_that_could_use_no_row_fails(tmp_path):
    with pytest.raises(wl.WakelineError, match=r"no row could be used \(2 no position\)"):
        track((0, None, None), (1, None, None)).write(tmp_path / "out.csv")
    assert not list(tmp_path.iterdir())


def test_an_empty_table_gives_an_empty_result_with_its_columns():
    assert wl.read(fixes((0, 0, 0)).clear()).tracks().motion().collect().shape == (0, 9)


def test_an_input_is_not_written_over(tmp_path):
    fixes((0, 0, 0)).write_csv(tmp_path / "in.csv")
    with pytest.raises(wl.WakelineError, match=r"in\.csv would be written among the input"):
        wl.read(tmp_path / "*.csv").tracks().write(tmp_path / "in.csv")


def test_explain_shows_routing_and_keeps_names_as_text():
    stream = wl.read("no such file.csv").tracks(max_gap="1h").select('a"]')
    assert "tracks(max_gap=1h, forget_after=7d, jitter=25.0, trust_positions=False)  <- 1 by id" in stream.explain()
    chart = stream.explain("mermaid").splitlines()
    assert '    s1 -->|"by id"| s2' in chart
    assert all(line.count('"') == 2 for line in chart[1:])


@pytest.mark.parametrize(
    ("feeds", "expected"),
    [
        ([FeedTime(0, 70, 130), FeedTime(0, 20, 30), FeedTime(1, 90, 95)], {0: 20, 1: 90}),
        ([FeedTime(0, 70, 130), FeedTime(0, 20, 30, idle=True), FeedTime(1, 15, 15, idle=True)], {0: 70, 1: 70}),
        ([FeedTime(0, 70, 130, idle=True), FeedTime(1, wl.END, 40)], {0: 131, 1: wl.END}),
        ([FeedTime(0, 5, 5), FeedTime(1, 5, 5)], {0: 10, 1: 10}),
    ],
)
def test_idle_feeds_hold_nothing_back_and_time_never_returns(feeds, expected):
    assert input_watermarks(feeds, {0: 10, 1: 10}) == expected


@pytest.mark.parametrize("options", [{}, {"parallelism": 3}])
def test_a_large_result_is_collected_in_the_order_of_its_input(options):
    n = pl.int_range(700_000)
    # New ids keep appearing, so at the end of each batch some first fixes are still waiting for their second.
    rows = pl.select(mmsi=n % 5000 + n // 30_000 * 100, time=1e9 + n // 100, lon=1 + n / 1e7, lat=1.0, number=n)
    assert wl.read(rows).tracks().motion().collect(batch_rows=90_000, **options)["number"].equals(rows["number"])
