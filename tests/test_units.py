from datetime import timedelta

import pytest

from wakeline import WakelineError, units


@pytest.mark.parametrize(
    ("measure", "text", "expected"),
    [
        (units.metres, "500m", 500),
        (units.metres, "2 NMI", 3704),
        (units.metres, 12.5, 12.5),
        (units.microseconds, "1h30min", 5_400_000_000),
        (units.microseconds, "100ms", 100_000),
        (units.microseconds, "0", 0),
        (units.microseconds, timedelta(days=1), 86_400_000_000),
        (units.metres_per_second, "18kn", 9.26),
        (units.metres_per_second, "90km/h", 25),
        (units.byte_count, "1.5GB", 1_500_000_000),
    ],
)
def test_units(measure, text, expected):
    assert measure(text) == pytest.approx(expected)


def test_m_is_never_minutes():
    with pytest.raises(WakelineError, match=r"lasting: '10m' is in metres\. For minutes, write 10min"):
        units.microseconds("10m", "lasting")


@pytest.mark.parametrize("value", ["500", "-5m", "5 parsecs", "5min", "", "1e999m", float("nan"), -1, True, None])
def test_a_distance_that_is_not_one_is_refused(value):
    with pytest.raises(WakelineError, match=r"within: cannot use .* such as 500m"):
        units.metres(value, "within")
