from pathlib import Path

import pytest
from harness import Harness
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=25, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared"


@pytest.fixture
def run():
    return Harness()


@pytest.fixture(scope="session")
def real():
    """The path of a real data file that the project does not ship, by its name."""

    def find(name):
        for folder in ("data", "data/real", "meos"):
            if (SHARED / folder / name).exists():
                return SHARED / folder / name
        pytest.skip(f"the real data file {name} is not on this machine")

    return find
