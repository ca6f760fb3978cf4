"""Speed, course and odometer on the ellipsoid, beside peers that work on a sphere."""


def main(bench):
    peers = {name: bench.peer(f"motion-{name.lower()}") for name in ("Polars", "fastmob", "DuckDB")}
    fastest = max(peers, key=peers.get)
    bench.compare("motion", bench.ours("motion"), fastest, peers[fastest])
