"""The median stay of each type of ship in each port, from a month of daily AIS files.

    python examples/median_stay.py 'AIS_2024_06_*.csv' ports.geojson

The files are read as one stream, so a stay over midnight is one stay. A visit whose arrival or departure was not seen
is left out, since its length is unknown.
"""

import sys

import polars as pl

import wakeline as wl


def median_stays(days, ports, ship_type="VesselType"):
    tracks = wl.read(days).tracks()
    visits = tracks.visits(ports, lasting="10min", min_absence="10min", keep=ship_type)
    stays = visits.filter(pl.col("arrival_seen") & pl.col("departure_seen")).collect()
    by_port = stays.group_by("zone", ship_type)
    return by_port.agg(stays=pl.len(), median_h=pl.col("duration_s").median() / 3600).sort("zone", ship_type)


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    print(median_stays(*sys.argv[1:]).write_csv(), end="")
