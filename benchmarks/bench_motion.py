"""Speed, course and odometer on the ellipsoid, beside peers that work on a sphere."""

import wakeline as wl


def main(bench):
    seconds = bench.seconds(lambda: wl.read(bench.positions).tracks().motion().collect())
    peers = {name: bench.peer(f"motion-{name.lower()}") for name in ("Polars", "fastmob", "DuckDB")}
    fastest = max(peers, key=peers.get)
    bench.compare("motion", bench.fixes / seconds, fastest, peers[fastest])
