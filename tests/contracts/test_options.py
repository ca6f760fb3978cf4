import pickle
from typing import ClassVar

import polars as pl
import pytest
from pydantic import SecretStr

import wakeline as wl


class Example(wl.Source):
    scheme: ClassVar[str] = "example"
    path_options: ClassVar[tuple[str, ...]] = ("database", "table")

    host: str
    port: int = 1
    user: str | None = None
    password: SecretStr | None = None
    database: str
    table: str

    def open(self, split, position, layout):
        raise NotImplementedError


def test_an_address_and_keywords_make_the_same_options():
    address = Example.from_address("example://me:p%40ss@[::1]:7/fleet/a/b?lateness=5s&schema=n:int")
    options = dict(host="::1", port=7, user="me", password="p@ss", database="fleet", table="a/b")
    assert address == Example.checked(**options, lateness=5, schema={"n": pl.Int64})
    assert address == pickle.loads(pickle.dumps(address))
    assert str(address) == "example://[::1]:7/fleet/a/b"
    assert "p@ss" not in f"{address!r} {address.identity()} {wl.read(address).explain()}"


@pytest.mark.parametrize(
    ("address", "message"),
    [
        ("example://h/d/t?latenes=1s", "no option 'latenes'. Did you mean 'lateness'"),
        ("example://h/d", "'table' is missing"),
        ("example://me:hunter2@h:port/d/t", "malformed"),
        ("example://h/d/t?idle=1m", "write 1min"),
        ("example://h/d/t?schema=a:txet", "unknown type 'txet'"),
    ],
)
def test_a_bad_option_is_refused_by_name(address, message):
    with pytest.raises(wl.WakelineError, match=message) as refusal:
        Example.from_address(address)
    assert "hunter2" not in str(refusal.value)
