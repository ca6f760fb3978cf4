"""PostgreSQL and PostGIS, through psycopg."""

from wakeline.connectors.postgres.sink import PostgresSink
from wakeline.connectors.postgres.source import PostgresSource

__all__ = ["PostgresSink", "PostgresSource"]
