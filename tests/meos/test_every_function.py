"""Each function is called with valid arguments of its types, and has to give an answer."""

import json
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import shapely
from meos.samples import needs_network, outcome

from wakeline.meos import catalogue

DOCS = Path(__file__).parents[2] / "docs" / "meos.md"


def _shape(name):
    """All that the mechanism makes of a signature, but for the order of its parameters."""
    function = catalogue.function(name)
    parameters = frozenset((v.kind, v.role, v.many, v.optional) for v in function.parameters)
    return parameters, function.returned.kind, function.returned.many


def _failures(names):
    return [result for result in map(outcome, names) if result != "ran"]


def test_a_function_of_each_shape_runs():
    assert _failures({_shape(name): name for name in catalogue.offered() if not needs_network(name)}.values()) == []


@pytest.mark.server
def test_each_function_runs_on_a_road_network_and_reads_no_freed_memory(tmp_path):
    """MEOS reads the network from a fixed path, so this runs where that path is a folder of our own."""
    if sys.platform != "linux" or subprocess.run(["unshare", "-rm", "true"], check=False).returncode:
        assert _failures(name for name in catalogue.offered() if not needs_network(name)) == []
        pytest.skip("the functions of network points need a private mount namespace; the others ran")
    roads = shapely.set_srid(shapely.from_wkt(["LINESTRING(0 0,10 10)", "LINESTRING(10 10,20 10)"]), 3857)
    lines = [f"{number},{road}\n" for number, road in enumerate(shapely.to_wkb(roads, hex=True, include_srid=True), 1)]
    (tmp_path / "ways1000.csv").write_text("".join(lines))
    mounted = ["unshare", "-rm", "sh", "-c", 'mount --bind "$0" /usr/local/share && exec "$@"', tmp_path]
    script = [sys.executable, Path(__file__).with_name("samples.py"), *catalogue.offered()]
    outcomes = json.loads(subprocess.check_output([*mounted, *script], env=os.environ | {"MALLOC_PERTURB_": "165"}))
    assert outcomes == dict.fromkeys(catalogue.offered(), "ran")


def test_the_docs_count_the_functions_that_run():
    stated = {
        tier: tuple(map(int, counts))
        for tier, *counts in re.findall(r"\| `(\S+)` \| (\d+) \| (\d+) \|", DOCS.read_text())
    }
    public = Counter(entry.tier for entry in catalogue.entries().values())
    running = Counter(catalogue.function(name).tier for name in catalogue.offered())
    assert stated == {tier: (public[tier], running[tier]) for tier in public}
