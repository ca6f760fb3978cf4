from contextlib import closing

import polars as pl

from wakeline.operators.joins.shelves import Shelves


def test_rows_past_the_memory_go_to_disk_and_come_back_in_blocks(tmp_path):
    rows = pl.DataFrame({"n": range(10_000)})
    with closing(Shelves(20_000, tmp_path / "scratch")) as shelves:
        for number, batch in enumerate(rows.iter_slices(500)):
            assert (tmp_path / "scratch").exists() == (number > 5)
            shelves.add(number % 2, batch)
        blocks = list(shelves.blocks(1, 15_000))
    assert max(block.estimated_size() for block in blocks) <= 15_000
    assert pl.concat(blocks).equals(rows.filter(pl.col("n") // 500 % 2 == 1))
