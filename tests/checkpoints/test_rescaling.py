"""Users' operators whose state has no routing key, resumed at another parallelism."""

from dataclasses import dataclass

import polars as pl
import pytest

import wakeline as wl
from wakeline.units import BEGINNING, END

ROWS = pl.DataFrame({"id": [n % 7 for n in range(90)], "n": range(90)}).with_columns(time=pl.from_epoch("n"))


@dataclass
class Keep(wl.Operator):
    """Holds some columns of its first input until the end, and says how many broadcast rows it has seen."""

    routes: tuple
    columns: tuple = ()

    def routing(self):
        return self.routes

    def bind(self, schemas):
        self.empty = [pl.DataFrame(schema=schemas[0]).select(self.columns or pl.all()), pl.DataFrame({"tag": []})]
        return pl.Schema({"n": pl.Int64, "tags": pl.Int32})

    def open(self, task):
        self.sides = list(self.empty)

    def process(self, port, batch):
        self.sides[port] = pl.concat([self.sides[port], batch[self.empty[port].columns]], how="vertical_relaxed")

    def advance(self, watermark):
        if watermark == END:
            yield self.sides[0].select("n", tags=self.sides[1].height)
        yield wl.Settled(END if watermark == END else BEGINNING)

    def snapshot(self):
        return {"rows": self.sides[0], "tags": self.sides[1]}

    def restore(self, tables):
        self.sides = [tables["rows"], tables["tags"]]


@pytest.mark.parametrize("operator", [Keep((wl.Anywhere(),)), Keep((wl.ByKey(("id",)),), ("id", "n"))])
def test_rows_held_without_a_key_are_neither_copied_nor_lost(run, operator):
    assert sorted(run(wl.read(ROWS).apply(operator), any_order=True)["n"]) == list(range(90))


def test_broadcast_rows_beside_them_still_reach_every_task(run):
    tags = wl.read(pl.DataFrame({"tag": ["a", "b"]}))
    found = run(wl.read(ROWS).apply(Keep((wl.Anywhere(), wl.Broadcast())), tags), any_order=True)
    assert found.sort("n").rows() == [(n, 2) for n in range(90)]


def test_keyed_state_that_does_not_name_its_keys_is_not_rescaled(run):
    with pytest.raises(wl.WakelineError, match=r"'rows' does not say which key.*parallelism=2"):
        run(wl.read(ROWS).apply(Keep((wl.ByKey(("id",)),), ("n",))), any_order=True)
