import io
import os
import sys

import polars as pl
import pytest
from connectors.file_support import TABLE

import wakeline as wl
from wakeline.connectors.terminal import OutputClosed


def test_a_pipe_gets_csv_with_one_header(capsys):
    wl.read(TABLE).select("mmsi", "name").write("-", batch_rows=1)
    assert capsys.readouterr().out == "mmsi,name\n007,Læsø\n7,Anna\n40e123,Bo\n"


def test_a_terminal_gets_a_table_that_data_cannot_steer(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(sys, "stdout", Terminal())
    wl.read(TABLE[:2]).select("time", "lon", name=pl.col("name") + "\x1b[2J").write("-")
    assert sys.stdout.getvalue().splitlines() == [
        "time                   lon  name",
        "-------------------  -----  --------",
        "2024-06-13 12:00:00  11.25  Læsø [2J",
        "2024-06-13 12:00:30   -0.5  Anna [2J",
    ]


def test_a_closed_pipe_ends_the_job(monkeypatch):
    reading, writing = os.pipe()
    os.close(reading)
    with open(writing, "w") as pipe:
        monkeypatch.setattr(sys, "stdout", pipe)
        with pytest.raises(OutputClosed):
            wl.read(TABLE).write("-")
