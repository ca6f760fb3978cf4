"""The guide's source and sink, installed as a third party would install them."""

import re
import sqlite3
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
from harness import fixes, strip, timeline

import wakeline as wl
from wakeline.connectors import sink_for
from wakeline.engines.local.engine import LocalRun
from wakeline.runtime.control import Control
from wakeline.runtime.settings import Settings

GUIDE = (Path(__file__).parents[2] / "docs" / "custom-connectors.md").read_text(encoding="utf-8")
SOURCE, SINK = (block for block in re.findall(r"```python\n(.*?)```", GUIDE, re.S) if "\nclass " in block)


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (tmp_path / "my_connectors.py").write_text(SOURCE + SINK, encoding="utf-8")
    metadata = tmp_path / "my_connectors-1.0.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text("Name: my-connectors\nVersion: 1.0\n")
    groups = tomllib.loads(re.search(r"```toml\n(.*?)```", GUIDE, re.S)[1])["project"]["entry-points"]
    lines = [f"[{group}]\n{name} = {target}\n" for group, each in groups.items() for name, target in each.items()]
    (metadata / "entry_points.txt").write_text("".join(lines))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.chdir(tmp_path)


def test_the_source_is_short():
    assert len(SOURCE.splitlines()) < 60


def test_the_source_is_found_by_its_scheme_and_its_options_are_checked(run):
    fixes((0, 0, 0), (100, 0.01, 0)).write_csv("log.csv")
    events = run(wl.read("tail://?path=log.csv&follow=false").tracks().geofence(strip(0.004, 0.005)))
    assert timeline(events) == [("enter", 40), ("exit", 50)]
    with pytest.raises(wl.WakelineError, match="Did you mean 'follow'"):
        wl.read("tail://?path=log.csv&folow=false")


def test_together_they_lose_and_repeat_nothing_across_a_crash():
    def append_and_read(job, text, total):
        with open("log.csv", "a") as log:
            log.write(text)
        while job.summary.read < total:
            job.round()

    def committed():
        with closing(sqlite3.connect("events.db")) as database:
            return [word for (word,) in database.execute("SELECT json_extract(event, '$.word') FROM events")]

    Path("log.csv").write_text("word,n\na,1\n")
    outputs = [(sink_for("sqlite://?path=events.db"), wl.read("tail://?path=log.csv")._node)]
    settings = Settings(checkpoints="state", checkpoint_every="1h")
    with LocalRun(outputs, None, settings, Control()) as job:
        append_and_read(job, "b,2\nc", 2)
        job.checkpoint()
        append_and_read(job, ",3\n", 3)
    assert committed() == ["a", "b"]
    with LocalRun(outputs, None, settings, Control()) as job:
        append_and_read(job, "d,4\n", 4)
        job.end()
    assert committed() == ["a", "b", "c", "d"]
