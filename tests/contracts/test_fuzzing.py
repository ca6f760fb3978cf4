"""Whatever is typed as an address or a quantity is either understood or refused in one line. Nothing connects."""

import math
import pickle
import random
import shlex

import pytest

from wakeline import WakelineError, units
from wakeline.connectors import source_for

SCHEMES = ["tcp", "udp", "stdin", "TCP"]
PLACES = shlex.split("127.0.0.1 [::1] [ ] : :4001 :0 :99999 :x / u:secret@ % %00 é ' ' #")
NAMES = shlex.split("format framing size separator flush listen reconnect schema lateness idle time crs port x")
VALUES = shlex.split(r"csv binary fixed prefix 4 0 -1 1e999 true 10m 5s '\' '\x' '\u20ac' '\N{' %0A %ff a:int , = &")
QUANTITIES = shlex.split("0 1 9 . e E - + 1e308 inf nan m km min s h d kn m/s mb gib µ ٣ ² , _ ' ' '\n' '\0'")


def jumble(generator, parts, most):
    return "".join(generator.choices(parts, k=generator.randint(0, most)))


def outcome(function, text):
    try:
        return function(text)
    except WakelineError as error:
        assert "\n" not in str(error) and "secret" not in str(error), text
        return None


def test_addresses():
    generator, understood = random.Random(0), 0
    for _ in range(3000):
        place = "127.0.0.1:4001" if generator.random() < 0.7 else jumble(generator, PLACES, 4)
        names = generator.choices(NAMES, k=generator.randint(0, 3))
        query = "&".join(f"{name}={jumble(generator, VALUES, 2)}" for name in names)
        address = f"{generator.choice(SCHEMES)}://{place}?{query}"
        if source := outcome(source_for, address):
            understood += 1
            assert pickle.loads(pickle.dumps(source)) == source and "secret" not in repr(source)
            assert source.framer().cut(b"") == []
    assert understood > 300


@pytest.mark.parametrize("measure", [units.metres, units.metres_per_second, units.microseconds, units.byte_count])
def test_quantities(measure):
    generator = random.Random(0)
    amounts = [outcome(measure, jumble(generator, QUANTITIES, 4)) for _ in range(5000)]
    understood = [amount for amount in amounts if amount is not None]
    assert len(understood) > 20 and all(0 <= amount < math.inf for amount in understood)
