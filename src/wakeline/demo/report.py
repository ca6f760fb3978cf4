"""`wakeline demo`: a harbour master's day, from three short jobs."""

from __future__ import annotations

import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING

from wakeline.api.jobs import read
from wakeline.demo import CREDIT, HARBOUR, ZONES

if TYPE_CHECKING:
    import polars as pl
    from rich.table import Table

_UNDER_WAY_METRES = 500


def demo(live: bool = False, serve: str = "8080", speed: float = 60) -> None:
    """See a day of real ship traffic in New York harbour. It needs no network.

    Args:
        live: Replay the day into a live map, in place of a summary.
        serve: The map's port, or HOST:PORT.
        speed: How many times faster than life to replay.
    """
    if live:
        from wakeline.demo.live import show_live

        show_live(serve, speed)
    else:
        _summarise()


def _summarise() -> None:
    import polars as pl
    from rich.console import Console

    from wakeline.kernel import compiling_beside

    tracks = read(HARBOUR).tracks()
    geofence = [sys.executable, "-P", "-m", "wakeline", "geofence", str(HARBOUR), "--zones", str(ZONES)]
    with compiling_beside(geofence) if pl.thread_pool_size() > 1 else nullcontext():
        fixes, encounters = tracks.motion().collect(), tracks.encounters(within="200m", lasting="5min").collect()
    crossings = tracks.geofence(ZONES).collect()

    traffic = (
        crossings.with_columns(stay=pl.col("time").diff().over("id", "track", "zone").dt.total_seconds() / 60)
        .group_by("zone")
        .agg(
            arrivals=((pl.col("event") == "enter") & pl.col("crossed")).sum(),
            vessels=pl.col("id").n_unique(),
            median_stay_min=pl.col("stay").filter((pl.col("event") == "exit") & pl.col("crossed")).median().round(1),
        )
        .sort("arrivals", "zone", descending=[True, False])
    )
    together = encounters.filter(pl.min_horizontal("moved_a_m", "moved_b_m") > _UNDER_WAY_METRES)
    longest = (
        together.sort("duration_s", descending=True)
        .head(5)
        .select(
            pl.format("{} and {}", "id_a", "id_b").alias("vessels (MMSI)"),
            pl.col("start_time").dt.strftime("%H:%M:%S").alias("from (UTC)"),
            minutes=(pl.col("duration_s") / 60).round().cast(int),
            closest_m=pl.col("closest_m").round().cast(int),
            moved_km=(pl.col("moved_a_m") / 1000).round(1),
        )
    )

    console = Console(highlight=False)
    vessels, distance = fixes["id"].n_unique(), fixes["step_m"].sum() / 1000
    console.print(f"[bold]New York harbour, {fixes['time'][0]:%A %d %B %Y}[/]".replace(" 0", " "))
    console.print(f"{fixes.height:,} fixes from {vessels} vessels, which sailed {distance:,.0f} km.\n")
    console.print(_table("Traffic by zone", traffic))
    console.print(
        _table(f"Under way within 200 m of each other for 5 minutes: the longest of {together.height}", longest)
    )
    console.print(f"[dim]{CREDIT}[/]\n\nNow try your own positions, or these:")
    console.print("  wakeline demo --live")
    console.print(f"  wakeline geofence {HARBOUR} --zones {ZONES}", markup=False, soft_wrap=True)


def _table(title: str, rows: pl.DataFrame) -> Table:
    from rich import box
    from rich.table import Table

    table = Table(title=title, title_justify="left", title_style="bold", box=box.SIMPLE_HEAD, min_width=len(title))
    for name, dtype in rows.schema.items():
        table.add_column(name.replace("_", " "), justify="right" if dtype.is_numeric() else "left")
    for row in rows.iter_rows():
        table.add_row(*("" if value is None else str(value) for value in row))
    return table
