"""Time one headline job as peers.py times the peers: once, in a new process, with imports left out.

python ours.py JOB FOLDER
"""

import json
import resource
import sys
import time
from pathlib import Path

import wakeline as wl
from wakeline import demo

JOBS = {
    "motion": lambda tracks, zones: tracks.motion(),
    "geofence": lambda tracks, zones: tracks.geofence(zones),
    "encounters": lambda tracks, zones: tracks.encounters("500m"),
    "stops": lambda tracks, zones: tracks.stops("100m", "10min"),
}

if __name__ == "__main__":
    job, folder = JOBS[sys.argv[1]], Path(sys.argv[2])
    job(wl.read(demo.HARBOUR).tracks(), demo.ZONES).collect()  # modules and compiled kernels load on first use
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    started, cpu = time.perf_counter(), time.process_time()
    result = job(wl.read(folder / "positions.parquet").tracks(), folder / "zones.geojson").collect()
    seconds, cpu = time.perf_counter() - started, time.process_time() - cpu
    faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults
    print(json.dumps({"seconds": seconds, "cpu_seconds": cpu, "page_faults": faults, "answer": result.height}))
