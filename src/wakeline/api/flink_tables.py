"""Connectors in a Flink SQL job of the user's own."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from wakeline.api.jobs import read
from wakeline.errors import WakelineError, import_extra


def register_table(environment: Any, name: str, address: Any, key: str | Sequence[str] = (), **options: Any) -> None:
    """Make a finite source known to a PyFlink `TableEnvironment`, as a view.

    Args:
        name: The view's name.
        address: What `read` takes.
        key: For a database, the columns by which the table function `NAME_lookup` finds rows.
        options: Those of `read`.
    """
    import_extra("pyflink", "flink")
    from wakeline.connectors import sink_for, source_for
    from wakeline.contracts.lookup import Fetchable
    from wakeline.engines.flink import tables
    from wakeline.runtime.job import Job

    source = source_for(address, **options)
    if not source.finite:
        raise WakelineError(f"register_table: {source} is live, and Flink could not save how far it has been read.")
    stream = read(source)
    (output,) = Job([(sink_for("-"), stream._node)]).writes.values()
    tables.add_view(environment, name, output.schema, partial(stream.batches, parallelism=1))
    if key := [key] if isinstance(key, str) else list(key):
        if not isinstance(source, Fetchable) or (sample := source.sample()) is None:
            raise WakelineError(f"register_table: {source} cannot be asked for a key. Join the view instead.")
        if missing := [column for column in key if column not in sample]:
            raise WakelineError(f"register_table: {source} has no column '{missing[0]}'.")
        tables.add_lookup(environment, name, sample.schema, source, key)


def write_table(table: Any, address: Any, **options: Any) -> Any:
    """Write the rows of a PyFlink `Table` to a server, each at least once, and give the job's `TableResult`.

    Args:
        table: One whose rows are only ever added.
        address: What `write` takes, except files.
        options: The output's.
    """
    import_extra("pyflink", "flink")
    from wakeline.connectors import sink_for
    from wakeline.connectors.files.storage import Located
    from wakeline.engines.flink import tables

    if isinstance(sink := sink_for(address, **options), Located) or sink.in_process:
        raise WakelineError(f"write_table: {sink} is no server. Use Flink's own `filesystem` or `print` connector.")
    return tables.write(table, sink)
