"""The step that remembers each object's latest row."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from wakeline.columns import KEY, TIME
from wakeline.contracts.operator import Task
from wakeline.runtime.latest import Latest
from wakeline.state import declared


@pytest.mark.parametrize(("objects", "each"), [(1, 5000), (7, 3), (3000, 700), (50_000, 9000)])
def test_it_keeps_the_first_of_each_keys_newest_rows_through_a_restore(objects, each, tmp_path):
    rng, count = np.random.default_rng(objects), min(20_000, 900 * each)
    ids = rng.integers(objects, size=count)
    # Keys that crowd into few slots, with zero among them, and times that repeat, on both sides of 1970.
    rows = pl.DataFrame({"id": ids, KEY: ids * 16, TIME: rng.integers(-50, 20, count), "row": np.arange(count)})
    latest = Latest({"id": "id"}, forget_after=30)
    latest.bind([rows.schema])
    latest.open(task := Task(0, 1, 1 << 30, tmp_path))
    for number, batch in enumerate(rows.iter_slices(each)):
        latest.process(0, batch)
        if number == 1:
            # Another task had older rows of the same objects.
            table = declared.snapshot(latest, task)["latest"]
            older = table.with_columns(pl.col("time") - 1, pl.col("row").struct.with_fields(row=-pl.field("row")))
            latest.open(task := Task(0, 1, 1 << 30, tmp_path))
            declared.restore(latest, task, {"latest": pl.concat([table, older])})

    declared.expire(task, -10)
    newest_first = rows.filter(pl.col(TIME) >= -40).sort(TIME, "row", descending=[True, False])
    assert_frame_equal(latest.rows().sort("id"), newest_first.unique("id", keep="first").sort("id"))
    declared.expire(task, 50)
    assert latest.rows().is_empty()
