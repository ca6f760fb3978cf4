import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from wakeline.columns import TIME
from wakeline.state.ties import ties_sorted

KEY = pl.col("key")
KINDS = [
    KEY,
    KEY * 2**59,
    KEY > 0,
    KEY.cast(pl.Date),
    KEY.cast(pl.Datetime("us", "UTC")),
    KEY.cast(pl.UInt64, wrap_numerical=True),
    KEY.cast(pl.Decimal(10, 2)),
    (KEY / KEY.abs()).alias("key"),
    KEY.cast(pl.String),
    KEY.cast(pl.String).cast(pl.Categorical),
    KEY.cast(pl.String).cast(pl.Binary),
    pl.when(KEY > 0).then(pl.lit("a")).otherwise(pl.lit("z")).cast(pl.Enum(["z", "a"])).alias("key"),
    pl.when(KEY > 0).then(KEY),
    pl.lit(None).alias("key"),
    pl.struct(KEY, "other"),
    pl.concat_list(KEY, "other"),
]


@pytest.mark.parametrize("kind", KINDS, ids=str)
@pytest.mark.parametrize("sign", ["", "-"])
@pytest.mark.parametrize("sizes", [[1, 2, 33, 64, 500], [1, 599]])
def test_rows_of_one_time_sort_as_polars_sorts_them(kind, sign, sizes):
    random, times = np.random.default_rng(1), np.repeat(np.arange(len(sizes)), sizes)
    rows = pl.DataFrame({TIME: times, "key": random.integers(-12, 12, 600), "other": random.integers(3, size=600)})
    rows = rows.with_columns(kind).with_row_index()
    expected = rows.sort(
        TIME, "key", "other", descending=[False, bool(sign), False], nulls_last=True, maintain_order=True
    )
    assert_frame_equal(ties_sorted(rows, [sign + "key", "other"], ["index"]), expected.select("index"))
