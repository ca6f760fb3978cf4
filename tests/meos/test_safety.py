"""Bad rows, bad arguments and dying workers."""

import os
import random
import subprocess
import sys
import warnings
from datetime import UTC, datetime, timedelta
from pathlib import Path

import cloudpickle
import polars as pl
import pytest
import shapely
from meos.samples import THEMES, attempts, made, text_of

import wakeline as wl
from wakeline.meos import catalogue
from wakeline.meos.columns import dtype_of, result_dtype
from wakeline.meos.pool import Worker
from wakeline.meos.protocol import Call, NextColumn

meos = wl.meos
x = pl.col("x")
SPAN = "[2000-01-01, 2000-01-02]"


def outcomes(call, values, dtype=None):
    """Each row's result and the reason for its failure."""
    with warnings.catch_warnings(action="ignore"):
        return pl.DataFrame([pl.Series("x", values, dtype)]).select(result=call, why=meos.failure(call)).rows()


@pytest.mark.parametrize(
    ("call", "good", "answer", "bad", "reason"),
    [
        (meos.tbox_hasx(meos.tbox_in(x)), "TBOXINT X([1,2])", True, "box", "tbox_in: Could not parse"),
        (meos.span_lower_inc(meos.tstzspan_in(x)), SPAN, True, "[bad, 2]", "tstzspan_in: invalid input syntax"),
        (meos.geo_is_empty(meos.geog_in(x, -1)), "Point(1 1)", False, "Point(1", "geog_in: "),
        (meos.geo_is_empty(meos.geo_from_geojson(x)), '{"type":"Point","coordinates":[1,2]}', False, "{", "geo_from"),
        (meos.span_upper_inc(meos.span_from_hexwkb(x)), "011300010100000003000000", False, "01zz", "not the hex WKB"),
        (meos.text_upper(x), "é a", "é A", "a\0b", "zero byte"),
        (meos.intspan_lower(meos.int_to_span(x)), 5, 5, 2**40, "does not fit"),
        (meos.interptype_name(x), "linear", "Linear", "curved", "Choose from"),
        (
            meos.temporal_num_instants(
                meos.temporal_merge(meos.tfloat_in("[1@2000-01-01, 3@2000-01-03]"), meos.tfloat_in(x))
            ),
            "[1@2000-01-05, 3@2000-01-06]",
            4,
            "[1@2000-01-02, 3@2000-01-03]",
            "temporal_merge: The temporal values cannot overlap",
        ),
        (
            meos.temporal_num_instants(
                meos.tgeo_at_geom(
                    meos.tgeompoint_in("[Point(-1 1)@2000-01-01, Point(5 1)@2000-01-02]"), meos.geom_in(x, -1)
                )
            ),
            "Polygon((0 0, 2 0, 2 2, 0 2, 0 0))",
            2,
            "Polygon((0 0, 2 2, 2 0, 0 2, 0 0))",
            "tgeo_at_geom: ",
        ),
    ],
)
def test_a_row_that_fails_exits_or_crashes_costs_no_other(call, good, answer, bad, reason):
    rows = outcomes(call, [bad, good, None, good, bad, bad, good])
    assert [result for result, _ in rows] == [None, answer, None, answer, None, None, answer]
    assert [why and reason in why for _, why in rows] == [True, None, None, None, True, True, None]
    assert len({why for _, why in rows}) == 2


def test_failures_keep_their_rows_in_a_batch_of_many_pieces():
    texts = [f"[{n}, {n + 1}]" if n % 4999 else "[x" for n in range(20_000)]
    lower = [result for result, _ in outcomes(meos.intspan_lower(meos.intspan_in(x)), texts)]
    assert lower == [n if n % 4999 else None for n in range(20_000)]


def test_plain_polars_warns_of_rows_that_failed():
    with pytest.warns(wl.WakelineWarning, match='Null in 2 rows: tstzspan_in: invalid input .*"one"'):
        pl.DataFrame({"x": ["[one, 2]", SPAN, "[two, 2]"]}).select(meos.tstzspan_in(x))


def test_a_job_counts_rows_that_failed_by_reason(run):
    texts = pl.DataFrame({"n": range(4), "x": ["[one, 2]", SPAN, "[two, 2]", "nothing"]})
    rows = run(wl.read(texts).with_columns(span=meos.tstzspan_in(x)), any_order=True)
    assert rows.sort("n")["span"].is_null().to_list() == [True, False, True, True]
    assert sorted(run.summary.failed.values()) == [1, 2]
    assert run.summary.failed["tstzspan_in: invalid input syntax for type timestamp with time zone"] == 2


def _one_for_each_kind():
    functions = (catalogue.function(name) for name in catalogue.offered() if "npoint" not in name)
    return {(v.kind, v.many): (f, place) for f in functions for place, v in enumerate(f.inputs) if not v.optional}


@pytest.mark.parametrize(("kind", "use"), _one_for_each_kind().items(), ids=lambda each: str(each)[:24])
def test_each_kind_of_argument_takes_nulls_and_no_rows_and_refuses_other_types(kind, use):
    function, place = use
    arguments, dtype = list(next(attempts(function))), dtype_of(function.inputs[place])
    call = getattr(meos, function.name)(*arguments[:place], x, *arguments[place + 1 :])
    assert outcomes(call, [None, None], dtype) == outcomes(call, [None, None], pl.Null) == [(None, None)] * 2
    assert pl.DataFrame(schema={"x": dtype}).select(call).dtypes == [result_dtype(function)]
    with pytest.raises(wl.WakelineError, match=f"{function.name}: '{function.inputs[place].name}' takes .* not Time"):
        pl.DataFrame({"x": [datetime.min.time()]}).select(call)


def _wkb_samples():
    samples = {
        "Temporal": [
            made(f"{t}_in", text_of(t, form=form))
            for *_, t in list(THEMES.values())[:-1]
            if t
            for form in ("", "[{}]", "{{[{}]}}")
        ],
        "Set": [made(f"{t}_in", text_of(t)) for _, t, *_ in list(THEMES.values())[:-1] if t],
        "Span": [made(f"{t}_in", text_of(t)) for _, _, t, _ in THEMES.values() if t],
        "SpanSet": [made(f"{t}set_in", text_of(f"{t}set")) for _, _, t, _ in THEMES.values() if t],
        "TBox": [made("tbox_in", text) for text in ("TBOXINT X([1,2])", f"TBOXFLOAT XT([1,2],{SPAN})")],
        "STBox": [
            made("stbox_in", text) for text in ("STBOX X((1,1),(2,2))", f"GEODSTBOX ZT(((1,1,1),(2,2,2)),{SPAN})")
        ],
        "GSERIALIZED": [shapely.Point(1, 2).wkb, shapely.to_wkb(shapely.box(0, 0, 1, 1), byte_order=0)],
    }
    return {kind: list(dict.fromkeys(values)) for kind, values in samples.items()}


COPIES = {"Temporal": "temporal_copy", "GSERIALIZED": "geo_copy"}
COPIES |= {kind: f"{kind.lower()}_copy" for kind in ("Set", "Span", "SpanSet", "TBox", "STBox")}


@pytest.mark.parametrize("kind", COPIES)
def test_one_kinds_wkb_is_never_read_as_anothers(kind):
    for other, values in _wkb_samples().items():
        whys = [why for _, why in outcomes(getattr(meos, COPIES[kind])(x), values)]
        assert all(why is None if other == kind else "is not the WKB of" in why for why in whys), other


@pytest.mark.parametrize("kind", [kind for kind in COPIES if kind != "GSERIALIZED"])
def test_wkb_of_either_byte_order_is_read(kind):
    values = _wkb_samples()[kind]
    big_endian = [wkb for wkb, _ in outcomes(getattr(meos, f"{kind.lower()}_as_wkb")(x, 0x14), values)]
    assert {wkb[0] for wkb in big_endian} == {0}
    assert outcomes(getattr(meos, COPIES[kind])(x), big_endian) == [(wkb, None) for wkb in values]


@pytest.mark.parametrize("kind", COPIES)
def test_damaged_wkb_never_harms_the_rows_around_it(kind):
    generator, samples, call = random.Random(kind), _wkb_samples()[kind], getattr(meos, COPIES[kind])(x)
    good = generator.choices(samples, k=60)
    cut = [wkb[: generator.randrange(len(wkb))] for wkb in good[:20]]
    places = [generator.randrange(len(wkb)) for wkb in good]
    changed = [wkb[:at] + generator.randbytes(1) + wkb[at + 1 :] for wkb, at in zip(good, places, strict=True)][20:50]
    noise = [wkb[:4] + generator.randbytes(generator.randrange(60)) for wkb in good[50:]]
    rows = outcomes(call, [wkb for pair in zip(cut + changed + noise, good, strict=True) for wkb in pair])
    assert rows[1::2] == outcomes(call, good)
    assert all(result is None and why for result, why in rows[:40:2])
    assert all((result is None) != (why is None) for result, why in rows)


def test_a_damaged_aggregate_state_is_refused():
    state = made("tfloat_tmax_transfn", None, "1@2000-01-01")
    damaged = [state[:-1], state[:-1] + b"\xff", b"", made("tfloat_in", "1@2000-01-01")]
    assert all("'state' is not" in why for _, why in outcomes(meos.temporal_tagg_finalfn(x), damaged))


def test_a_value_of_another_type_or_subtype_fails_its_row():
    tint, sequence = made("tint_in", "1@2000-01-01"), made("tfloat_in", "[1@2000-01-01]")
    assert outcomes(meos.tfloat_end_value(x), [tint, sequence]) == [
        (None, "tfloat_end_value: 'temp' is not the WKB of a tfloat"),
        (1.0, None),
    ]
    assert (
        outcomes(meos.tfloat_end_value(meos.temporal_copy(x)), [tint])[0][1]
        == "tfloat_end_value: 'temp' is not a tfloat"
    )
    assert "is not a TInstant" in outcomes(meos.tsequence_make(x, True, True, "step", False), [[sequence]])[0][1]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: meos.tpoint_length(meos.tbox_in(x)), "'temp' takes tgeompoint | tgeogpoint, and tbox_in gives TBox"),
        (lambda: meos.tpoint_length("trajectory"), "for a column, use pl.col"),
        (lambda: meos.tbox_hasx("box"), "cannot read 'box' .*For a column, use pl.col"),
        (lambda: meos.tbox_hasx(b"\1\2\3"), "is not the WKB of a TBox"),
        (lambda: meos.tbox_hasx(1.5), "'box' takes TBox, not Float64"),
        (lambda: meos.tbox_hasx(object()), "'box' takes TBox"),
        (lambda: meos.tbox_hasx(), r"missing a required argument: 'box'. It is tbox_hasx\(box: TBox\) -> bool"),
        (lambda: meos.int_to_span(1.5), "'i' takes int, not Float64"),
        (lambda: meos.timestamptz_to_span("time"), "not an ISO time"),
        (lambda: meos.temporal_shift_time(x, "10m"), "For minutes, write 10min"),
        (lambda: meos.tsequence_make(meos.tintinst_make(1, x), True, True, "step", False), r"add .implode\(\)"),
        (lambda: meos.tpoint_lenght, "Did you mean 'tpoint_length'"),
        (lambda: meos.rtree_search, "not offered: .* Use spatial_join"),
    ],
)
def test_a_mistake_is_refused_when_the_expression_is_built(build, message):
    with pytest.raises(wl.WakelineError, match=message):
        build()


def test_a_selector_of_several_columns_is_not_taken_for_several_arguments():
    with pytest.raises(wl.WakelineError, match="several columns"):
        pl.DataFrame({"a": [1], "b": [2], "x": [9]}).select(meos.intspan_make(pl.col("a", "b"), x, True, True))


def test_an_expression_can_be_pickled_and_works_row_by_row():
    call = cloudpickle.loads(cloudpickle.dumps(meos.contains_span_timestamptz(meos.tstzspan_in(SPAN), x)))
    times = pl.DataFrame({"x": [datetime(2000, 1, 2, tzinfo=UTC) + timedelta(microseconds=n) for n in (0, 1)]})
    assert call.meta.is_row_separable(schema=times.schema)
    assert times.select(call).to_series().to_list() == [True, False]


@pytest.fixture(scope="module")
def worker():
    yield (worker := Worker(most_seconds=0.05))
    worker.close()


def test_a_row_that_takes_too_long_is_stopped(worker):
    texts = pl.Series([f"[{', '.join(f'{n % 7}@{2000 + n}-01-01' for n in range(size))}]" for size in (2, 7000, 2)])
    parsed = Call("tfloat_in", (NextColumn(),))
    results, failures = worker.answer(Call("temporal_hausdorff_distance", (parsed, parsed)), [texts.to_arrow()] * 2, 3)
    assert results.to_pylist() == [0, None, 0]
    assert failures == {1: "temporal_hausdorff_distance: MEOS was stopped after 0.05 s"}


def _serving(worker):
    """The /proc folder of the process that answers."""
    supervisor = worker._process.pid
    if not (children := Path(f"/proc/{supervisor}/task/{supervisor}/children")).exists():
        pytest.skip("this needs Linux's list of a process's children")
    return Path("/proc", children.read_text().strip())


def test_a_worker_that_is_killed_from_outside_is_replaced(worker):
    request = Call("text_upper", (NextColumn(),)), [pl.Series(["a"]).to_arrow()], 1
    assert worker.answer(*request).results.to_pylist() == [b"A"]
    os.kill(int(_serving(worker).name), 9)
    assert worker.answer(*request).results.to_pylist() == [b"A"]


def test_native_memory_is_freed(worker):
    call, values = Call("tint_out", (Call("temporal_copy", (NextColumn(),)),)), [made("tint_in", "1@2000-01-01")] * 2000
    sizes = []
    for _ in range(60):
        assert not worker.answer(call, [pl.Series(values).to_arrow()], len(values)).failures
        sizes.append((_serving(worker).name, int((_serving(worker) / "statm").read_text().split()[1])))
    # Leaking the smallest of a row's three allocations would add 780 pages.
    assert sizes[-1][0] == sizes[9][0] and sizes[-1][1] - sizes[9][1] < 300


def test_workers_do_not_run_the_users_script_again_or_heed_another_proj(tmp_path):
    script = tmp_path / "job.py"
    script.write_text(
        "import sys, polars as pl, wakeline as wl\n"
        "moved = wl.meos.geo_transform('SRID=4326;Point(1 0)', 3857)\n"
        "print(pl.select(wl.meos.geo_as_text(moved, 0)).item(), '_meos_cffi' in sys.modules)"
    )
    elsewhere = os.environ | {"PROJ_DATA": str(tmp_path), "PROJ_LIB": str(tmp_path)}
    assert subprocess.check_output([sys.executable, script], env=elsewhere, text=True) == "POINT(111319 0) False\n"
