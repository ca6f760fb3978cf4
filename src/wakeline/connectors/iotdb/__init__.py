"""IoTDB's table model. `server`, `connection`, `values` and `wire` are the transport, which the tree model shares."""

from wakeline.connectors.iotdb.sink import IotdbSink
from wakeline.connectors.iotdb.source import IotdbSource

__all__ = ["IotdbSink", "IotdbSource"]
