"""From what users call a source to an input of the plan."""

from typing import Any

from wakeline.errors import WakelineError
from wakeline.planning.plan import Input


def input_of(source: Any, /, **options: Any) -> Input:
    from wakeline.connectors import source_for

    addresses = source if isinstance(source, list | tuple) else [source]
    if not addresses:
        raise WakelineError("read: the list of inputs is empty. Give at least one path, URL or table.")
    return Input(tuple(source_for(address, **options) for address in addresses))
