import polars as pl
import pytest
from harness import seconds
from window_answers import at

import wakeline as wl

ROWS = at(0, 10, 20, 30, n=[1, 2, 3, 0], text=["to be", "", "or not", "to"])


def counts(stream):
    return stream.window("20s").agg(pl.len())


def test_map_keeps_the_columns_unless_told_otherwise(run):
    assert run(wl.read(ROWS).map(lambda row: row | {"n": row["n"] * 2})).equals(ROWS.with_columns(pl.col("n") * 2))
    assert run(wl.read(ROWS).map(lambda row: row["n"] / 2, schema={"half": float})).rows() == [
        (0.5,),
        (1,),
        (1.5,),
        (0,),
    ]


def test_flat_map_keeps_each_rows_time_and_the_order_of_its_results(run):
    words = wl.read(ROWS).flat_map(lambda row: row["text"].split(), schema={"word": str})
    assert run(words.window("20s").agg("word"))["word"].to_list() == [["to", "be"], ["or", "not", "to"]]


def test_filter_takes_functions_and_expressions_together(run):
    assert run(wl.read(ROWS).filter(lambda row: row["text"], pl.col("n") > 0))["n"].to_list() == [1, 3]


def test_map_batches_may_drop_and_reorder_rows(run):
    changed = wl.read(ROWS).map_batches(
        lambda rows: rows.filter(pl.col("n") != 2).reverse().with_columns(m=-pl.col("n"))
    )
    assert run(changed.window("20s").agg("m"))["m"].to_list() == [[-1], [-3, 0]]


def test_a_list_that_the_function_goes_on_changing_is_copied(run):
    def grow(seen, row):
        seen.append(row["n"])
        return seen

    found = run(wl.read(ROWS).key_by().fold(grow, initial=[], schema={"seen": pl.List(pl.Int64)}))
    assert found["seen"].to_list() == [[1], [1, 2], [1, 2, 3], [1, 2, 3, 0]]


def test_a_fold_takes_its_columns_from_its_initial_state(run):
    def smooth(state, row):
        return {"level": state["level"] / 2 + row["n"], "rows": state["rows"] + 1}

    found = run(wl.read(ROWS).key_by().fold(smooth, initial={"level": 0.0, "rows": 0}))
    assert found.select("n", "level", "rows").rows() == [(1, 1, 1), (2, 2.5, 2), (3, 4.25, 3), (0, 2.125, 4)]


def test_a_window_function_gets_the_key_the_bounds_and_the_rows_in_order(run):
    def tell(key, start, end, rows):
        if key["odd"]:
            yield {"story": f"{(end - start).seconds}s from {start:%S}: {rows['n'].to_list()}"}

    windows = wl.read(ROWS.reverse()).with_columns(odd=pl.col("n") % 2 == 1).key_by("odd").window(wl.sliding(40, 20))
    found = run(windows.apply(tell, schema={"story": str}))
    assert found["story"].to_list() == ["40s from 40: [1]", "40s from 00: [1, 3]", "40s from 20: [3]"]
    assert found.columns == ["odd", "window_start", "window_end", "story"]


def test_windows_reduce_and_fold_their_rows(run):
    windows = wl.read(ROWS).window("20s")
    assert seconds(run(windows.reduce(lambda a, b: a if a["n"] > b["n"] else b))["time"]) == [10, 20]
    assert run(windows.fold(lambda text, row: text + str(row["n"]), initial=">"))["value"].to_list() == [">12", ">30"]


def divide(*given):
    return 6 // next(each for each in reversed(given) if isinstance(each, dict))["n"]


@pytest.mark.parametrize(
    ("step", "build"),
    [
        ("map", lambda rows: rows.map(divide, schema={"q": int})),
        ("flat_map", lambda rows: rows.flat_map(divide, schema={"q": int})),
        ("filter", lambda rows: rows.filter(divide)),
        ("fold", lambda rows: rows.key_by().fold(divide, initial=0)),
        ("process", lambda rows: rows.key_by().process(divide, schema={"q": int})),
        ("window", lambda rows: rows.window("1h").fold(divide, initial=0)),
    ],
)
def test_a_function_that_raises_is_named_with_its_step_and_its_row(step, build):
    message = rf"^Step {step}-1 failed: .*divide raised ZeroDivisionError.*the row time=.*00:00:30.*n=0, text='to'$"
    with pytest.raises(wl.WakelineError, match=message):
        build(wl.read(ROWS)).collect()


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda rows: rows.map(lambda row: {"m": 1}), "new column 'm'.*schema="),
        (lambda rows: rows.map(lambda row: None), "where a row was expected"),
        (lambda rows: rows.map(lambda row: row | {"n": 0.5}), "'n' is not Int64 in the result .*n=0.5"),
        (lambda rows: rows.map(pl.col("n")), "takes a Python function"),
        (lambda rows: rows.map_batches(lambda batch: batch.row(0)), "tried on no rows"),
        (lambda rows: rows.key_by().fold(max), "does not show the result's type"),
        (lambda rows: rows.window("1h").apply(lambda *_: 1 / 0), "ZeroDivisionError.*the window window_start=2024"),
    ],
)
def test_unusable_results_are_explained(build, message):
    with pytest.raises(wl.WakelineError, match=message):
        build(wl.read(ROWS)).collect()


def test_a_job_whose_function_raised_resumes_from_its_last_checkpoint(tmp_path):
    seen, broken = [], True

    def add(total, row):
        seen.append(row["n"])
        if broken and row["n"] == 30:
            raise ValueError("not yet")
        return total + row["n"]

    totals = wl.read(at(*range(40), n=range(40))).key_by().fold(add, initial=0)
    options = {"checkpoints": tmp_path / "state", "checkpoint_every": "1us", "batch_rows": 5}
    with pytest.raises(wl.WakelineError, match="not yet"):
        totals.write(f"{tmp_path}/out/", **options)
    broken = seen.clear()
    totals.write(f"{tmp_path}/out/", **options)
    assert seen[0] > 0
    assert pl.read_parquet(tmp_path / "out/*.parquet").sort("n")["value"].to_list() == [
        n * (n + 1) // 2 for n in range(40)
    ]
