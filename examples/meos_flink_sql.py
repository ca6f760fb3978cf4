"""MEOS in Flink SQL: one call registers the functions, and queries use them by their C names."""

import sys

from pyflink.table import EnvironmentSettings, TableEnvironment

import wakeline as wl

TRIPS = [
    ("bus", "[Point(0 0)@2024-06-01 08:00, Point(3 4)@2024-06-01 08:10]"),
    ("tram", "[Point(0 0)@2024-06-01 08:00, Point(0 2)@2024-06-01 08:05]"),
    ("broken", "[Point(0 0)@one day, Point(0 2)@another]"),
]
QUERY = """
SELECT
    vehicle,
    tpoint_length(trip) AS length,
    edwithin_tgeo_geo(trip, 'Point(3 5)', 1.5) AS came_near,
    temporal_duration(trip, FALSE) AS seconds,
    temporal_num_instants(trip) AS fixes,
    tstzspan_out(temporal_to_tstzspan(trip)) AS during
FROM (SELECT vehicle, tgeompoint_in(wkt) AS trip FROM trips)
"""


def environment():
    tables = TableEnvironment.create(EnvironmentSettings.in_streaming_mode())
    tables.get_config().set("python.executable", sys.executable).set("parallelism.default", "1")
    wl.meos.register(tables)
    tables.create_temporary_view("trips", tables.from_elements(TRIPS, ["vehicle", "wkt"]))
    return tables


if __name__ == "__main__":
    environment().execute_sql(QUERY).print()
