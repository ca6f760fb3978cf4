"""GTFS-realtime messages for tests."""

from google.transit import gtfs_realtime_pb2


def message(time, **places):
    """A vehicle for each keyword, at (lon, lat) or None."""
    built = gtfs_realtime_pb2.FeedMessage(header={"gtfs_realtime_version": "2.0", "timestamp": time})
    for name, place in places.items():
        position = place and {"longitude": place[0], "latitude": place[1]}
        built.entity.add(id=f"entity-{name}", vehicle={"vehicle": {"id": name}, "position": position})
    return built


def feed(time, **places):
    return message(time, **places).SerializeToString()
