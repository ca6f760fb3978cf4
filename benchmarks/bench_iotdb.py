"""IoTDB's sources and sinks, beside the official client used in bulk and row by row, on a server of our own."""

import itertools
import sys
from timeit import timeit

import polars as pl
from measure import HERE

import wakeline as wl

sys.path.append(str(HERE.parent / "tests"))
from connectors.iotdb_models import server as servers

ROWS, TREE_ROWS, SINGLE_ROWS, TABLET_ROWS = 500_000, 100_000, 2000, 50_000
NAMES = ["mmsi", "lon", "lat"]


def main(bench):
    if reason := servers.missing():
        bench.report("IoTDB", reason)
        return
    fixes = wl.read(pl.read_parquet(bench.positions, n_rows=ROWS)).tracks().select("id", "time", "lon", "lat")
    fixes = fixes.collect().rename({"id": "mmsi"}).sort("time")
    with servers.running(bench.scratch / "iotdb", heap="4g", quick=False) as server:
        db = servers.Database(server)
        db.do(f"CREATE DATABASE {db.name}")
        table_model(bench, db, fixes)
        tree_model(bench, db, fixes.filter(pl.col("mmsi").rank("dense") <= 500).head(TREE_ROWS))


def table_model(bench, db, fixes):
    from iotdb.utils.IoTDBConstants import TSDataType
    from iotdb.utils.NumpyTablet import NumpyTablet
    from iotdb.utils.Tablet import ColumnType, Tablet

    tables = (f"t{number}" for number in itertools.count())
    types = [TSDataType.STRING, TSDataType.DOUBLE, TSDataType.DOUBLE]
    categories = [ColumnType.TAG, ColumnType.FIELD, ColumnType.FIELD]
    plain = fixes.with_columns(pl.col("mmsi").cast(pl.String), pl.col("time").dt.epoch("ms"))

    def in_bulk():
        table = next(tables)
        with db.session() as session:
            for part in plain.iter_slices(TABLET_ROWS):
                values, times = [part[name].to_numpy() for name in NAMES], part["time"].to_numpy()
                session.insert_relational_tablet(NumpyTablet(table, NAMES, types, values, times, None, categories))

    def row_by_row():
        with db.session() as session:
            for *values, time in plain.select(*NAMES, "time").head(SINGLE_ROWS).iter_rows():
                session.insert_relational_tablet(Tablet("single", NAMES, types, [values], [time], categories))

    ours = race(bench, "table sink", fixes, lambda: wl.read(fixes).write(db.url(next(tables))), in_bulk)
    bench.compare("IoTDB table sink", ours, "client row by row", SINGLE_ROWS / bench.seconds(row_by_row))
    # The client is several times faster on integers than on times, and its rows come in no order.
    sql = "SELECT CAST(time AS INT64), mmsi, lon, lat FROM t0"
    race(bench, "table scan", fixes, wl.read(db.url("t0")).collect, lambda: fetch(db, "table", sql))


def tree_model(bench, db, fixes):
    from iotdb.utils.IoTDBConstants import TSDataType
    from iotdb.utils.NumpyTablet import NumpyTablet

    root = f"root.{db.name}_tree.fleet"

    def in_bulk():
        tablets = [
            NumpyTablet(
                f"{root}.`{mmsi}`",
                NAMES[1:],
                [TSDataType.DOUBLE] * 2,
                [rows[name].to_numpy() for name in NAMES[1:]],
                rows["time"].dt.epoch("ms").to_numpy(),
            )
            for (mmsi,), rows in fixes.group_by("mmsi")
        ]
        with db.session("tree") as session:
            session.insert_aligned_tablets(tablets)

    race(bench, "tree sink", fixes, lambda: wl.read(fixes).write(db.tree_url("fleet"), aligned=True), in_bulk)
    scan, sql = wl.read(db.tree_url("fleet.*.*"), by_device=True), f"SELECT * FROM {root}.* ALIGN BY DEVICE"
    race(bench, "tree scan", fixes, scan.collect, lambda: fetch(db, "tree", sql))


def race(bench, what, fixes, ours, theirs):
    """They take turns, since the server gets faster as Java compiles it. It gives our rate."""
    turns = [(timeit(ours, number=1), timeit(theirs, number=1)) for _ in range(1 + bench.repeats)]
    our_rate, their_rate = (fixes.height / min(times) for times in zip(*turns, strict=True))
    bench.compare(f"IoTDB {what}", our_rate, "client in bulk", their_rate)
    return our_rate


def fetch(db, model, sql):
    with db.session(model) as session:
        return session.execute_query_statement(sql).todf()
