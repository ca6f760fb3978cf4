import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import polars as pl
import pytest
from feeds import free_port, sentences
from harness import fixes
from polars.testing import assert_frame_equal

import wakeline as wl
from wakeline.cli.replay import replay
from wakeline.columns import TIME
from wakeline.runtime.intake.pacing import paced


@contextmanager
def replaying(capsys, file, **options):
    """The address that it announces."""
    with ThreadPoolExecutor() as pool:
        served, said = pool.submit(replay, file, **{"port": 0, "speed": float("inf")} | options), ""
        while "tcp://" not in (said := said + capsys.readouterr().err):
            assert not served.done(), served.result()
            time.sleep(0.005)
        yield next(word for word in said.split() if word.startswith("tcp://"))
        served.result()


@pytest.mark.parametrize("format", [None, "json"])
def test_a_job_reads_a_replay_in_time_order(tmp_path, capsys, format):
    rows = fixes((20, 2, 0), (0, 0, 0), (10, 1, 0)).with_columns(note=pl.lit('a "b", c'))
    rows.write_parquet(tmp_path / "day.parquet")
    with replaying(capsys, tmp_path / "day.parquet", format=format) as address:
        assert_frame_equal(wl.read(address, reconnect=False).collect(), rows.sort("time"))


def test_sentences_are_sent_as_they_are(tmp_path, capsys):
    lines = [*sentences(type=5, mmsi=7), sentences(type=1, mmsi=7)[0] + ",1717243200", "noise"]
    (tmp_path / "log.txt").write_text("\n".join(lines))
    port = free_port()
    with replaying(capsys, tmp_path / "log.txt", port=port), socket.create_connection(("127.0.0.1", port)) as client:
        assert client.makefile().read().splitlines() == lines


def test_rows_are_never_early_and_long_silences_are_skipped():
    seconds = [-(10**9), 0, 0, 6, 12]
    batches = pl.DataFrame({TIME: [each * 10**6 for each in seconds]}).iter_slices(2)
    started = time.monotonic()
    came = [time.monotonic() - started for rows in paced(batches, 60) for _ in range(rows.height)]
    assert all(moment >= due for moment, due in zip(came, [0, 0, 0, 0.1, 0.2], strict=True))


@pytest.mark.parametrize(
    ("options", "message"), [({}, "no rows with times"), ({"speed": 0}, "speed"), ({"format": "nmea"}, "only a file")]
)
def test_what_cannot_be_replayed_is_refused(tmp_path, options, message):
    (tmp_path / "words.csv").write_text("word,count\na,1\n")
    with pytest.raises(wl.WakelineError, match=message):
        replay(tmp_path / "words.csv", port=0, **options)
