from typing import Any, ClassVar

import numpy as np
import polars as pl
import pytest
from harness import EPOCH
from polars.testing import assert_frame_equal

import wakeline as wl

TABLE = pl.DataFrame({"key": [1, 2, 2, 4, None], "name": ["one", "two", "second", "four", "none"], "n": range(5)})


class Database(wl.Source):
    scheme: ClassVar[str] = "database"

    table: Any
    asked: Any

    def identity(self):
        return {}

    def sample(self):
        return self.table.clear()

    def open(self, split, position, layout):
        raise AssertionError("The table was read whole.")

    def fetcher(self, columns):
        return self

    def fetch(self, keys):
        assert keys.schema == self.table.select(keys.columns).schema
        self.asked.append(keys["key"].to_list())
        return self.table.join(keys, on=keys.columns, how="semi", maintain_order="left")

    def close(self):
        pass


def rows(keys, dtype=pl.Int32):
    frame = pl.DataFrame({"key": pl.Series(keys, dtype=dtype)}).with_row_index("n")
    return frame.with_columns(time=pl.lit(EPOCH) + pl.duration(seconds=pl.col("n")))


def random_rows(seed):
    keys = np.random.default_rng(seed).integers(0, 6, 80).tolist()
    return rows([key or None for key in keys])


@pytest.mark.parametrize(("how", "cache_rows"), [("left", 6), ("inner", None)])
@pytest.mark.parametrize("table", [TABLE, TABLE.unique("key"), TABLE.clear()], ids=["repeats", "unique", "empty"])
def test_a_lookup_is_a_join(run, table, how, cache_rows):
    stream = random_rows(1)
    if cache_rows:
        looked_up = wl.read(stream).lookup(Database(table=table, asked=[]), "key", how=how, cache_rows=cache_rows)
    else:
        looked_up = wl.read(stream).lookup(table, "key", how=how)
    assert_frame_equal(run(looked_up), stream.join(table, on="key", how=how), check_row_order=False)


def asked_for(keys, **options):
    asked = []
    wl.read(rows(keys)).lookup(Database(table=TABLE, asked=asked), "key", **options).collect(
        parallelism=1, batch_rows=1
    )
    return [key for call in asked for key in call]


def test_a_database_is_asked_once_for_each_key_found_or_not():
    assert asked_for([1, 3, None, 1, 3, 2, 1]) == [1, 3, 2]


def test_an_old_answer_is_fetched_again():
    assert asked_for([1, 1, 1], cache_for=0) == [1, 1, 1]


def test_a_full_cache_forgets_the_keys_used_longest_ago():
    assert asked_for([1, 5, 1, 6, 1, 7, 1, 8, 1, 5], cache_rows=4) == [1, 5, 6, 7, 8, 5]


def test_a_file_keeps_rows_that_have_no_time_or_place(run, tmp_path):
    (path := tmp_path / "ships.csv").write_text("code,time,lon,lat,draught\n1,,,,4.5\n2,2024-01-01T00:00:00Z,1,2,7\n")
    found = run(wl.read(rows([2, 1, 3])).lookup(path, "key", right_on="code").select("code", "draught"))
    assert found.rows() == [(2, 7), (1, 4.5), (None, None)]


def test_a_file_gives_just_its_own_columns_with_their_declared_types(tmp_path):
    (path := tmp_path / "buoys.csv").write_text("key,time,lon,lat\n1,2024-06-01 00:00:00,1.5,2\n2,,,\n")
    found = wl.read(rows([1, 2])).select("key").lookup(path, "key", schema="time:time").collect()
    assert found.rows() == [(1, EPOCH, 1.5, 2), (2, None, None, None)]


def test_text_ids_of_a_file_join_numbers_once_they_are_declared(tmp_path):
    (path := tmp_path / "ships.csv").write_text("mmsi,name\n007,Bond\n")
    stream = wl.read(rows([7]))
    with pytest.raises(wl.WakelineError, match=r"'mmsi' is String on the right\. Give both one type, with `schema`"):
        stream.lookup(path, "key", right_on="mmsi").collect()
    assert stream.lookup(path, "key", right_on="mmsi", schema="mmsi:int").collect()["name"].to_list() == ["Bond"]


def test_a_damaged_line_of_the_table_is_reported(tmp_path):
    (path := tmp_path / "ships.csv").write_text("key,name\n1,one\n2,two,too,many\n3,three\n")
    with pytest.warns(wl.WakelineWarning, match="1 of the table's rows were set aside"):
        assert wl.read(rows([3])).lookup(path, "key").collect()["name"].to_list() == ["three"]


def test_a_live_table_is_refused():
    with pytest.raises(wl.WakelineError, match="asof_join"):
        wl.read(rows([1])).lookup("-", "key")
