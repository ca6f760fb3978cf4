import pytest

from wakeline import WakelineError
from wakeline.contracts import roles


@pytest.mark.parametrize(
    ("names", "role", "expected"),
    [
        (["id", "trip_id", "Vehicle ID"], "id", "Vehicle ID"),
        (["event-id", "tag-local-identifier", "individual-local-identifier"], "id", "individual-local-identifier"),
        (["id", "track", "vehicle_id"], "id", "id"),
        (["id", "icao24", "track"], "id", "icao24"),
        (["ETA", "BaseDateTime"], "time", "BaseDateTime"),
        (["start_time", "end_time", "closest_time"], "time", "end_time"),
        (["end_time", "time"], "time", "time"),
        (["pickup_time", "dropoff_time"], "time", None),
        (["ship_longitude", "ship_latitude"], "lon", "ship_longitude"),
        (["Lat (deg N)", "platform"], "lat", "Lat (deg N)"),
        (["wl:time"], "time", None),
    ],
)
def test_a_role_is_found_by_its_usual_names(names, role, expected):
    assert roles.find(names, role) == expected


def test_a_named_column_wins_and_has_to_exist():
    assert roles.find(["lon", "East"], "lon", "east") == "East"
    with pytest.raises(WakelineError, match=r"no column 'eest'. Did you mean 'east'"):
        roles.find(["lon", "east"], "lon", "eest")


def test_a_missing_role_names_the_columns_and_the_option():
    with pytest.raises(WakelineError) as error:
        roles.require(["vessel", "when", "east", "north"], "lon", None, "ais.csv")
    assert str(error.value) == (
        "ais.csv: no column looks like a longitude (found: vessel, when, east, north). Name it with --lon."
    )
