"""The live map and the report, in Chromium. A page may reach nothing but its own server, and must log no error."""

import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import polars as pl
import pytest
from harness import EPOCH, fixes
from playwright.sync_api import expect, sync_playwright
from server.serving_support import MARKUP, served, tap, two_zones

import wakeline as wl
from wakeline.demo import HARBOUR, ZONES

pytestmark = [pytest.mark.server, pytest.mark.xdist_group("browser")]
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
MOVING = [0x3E, 0xE0, 0xC8, 255]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("Chromium is not installed")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET.split(), "--disable-sync"])


@contextmanager
def opened(browser, url, width=1200, also=()):
    def only_its_own(route):
        if route.request.url.startswith((url, *also)):
            return route.continue_()
        faults.append(f"asked for {route.request.url}")
        return route.abort()

    faults, page = [], browser.new_page(viewport={"width": width, "height": 800})
    page.route("**/*", only_its_own)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", faults.append)
    try:
        page.goto(url)
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    finally:
        page.close()
    assert faults == []


def until(page, condition, argument=None):
    """Playwright's own wait would need eval, which the page forbids."""
    for _ in range(600):
        if page.evaluate(condition, argument):
            return
        page.wait_for_timeout(50)
    raise AssertionError(f"never true: {condition}")


def on_map(page, lon, lat):
    return page.evaluate("([lon, lat]) => ({ ...chart.map.latLngToContainerPoint([lat, lon]) })", [lon, lat])


def wait_for_ink_at(page, lon, lat):
    painted = """([lon, lat, ink]) => {
        const { x, y } = chart.map.latLngToContainerPoint([lat, lon]);
        return String(chart.top.getImageData(x, y, 1, 1).data) === String(ink);
    }"""
    until(page, painted, [lon, lat, MOVING])


@pytest.mark.parametrize("width", [1200, 390])
def test_objects_move_events_appear_and_search_and_click_work(browser, width):
    feed = tap()
    with served(wl.read(feed).tracks().geofence(two_zones(MARKUP))) as job:
        feed.pour(fixes((0, 0.007, 0), (10, 0.008, 0), id=MARKUP), fixes((0, 0.012, 0), (10, 0.012, 0), id="moored"))
        with opened(browser, f"{job.base_url}/", width) as page:
            wait_for_ink_at(page, 0.008, 0)
            feed.pour(fixes((40, 0.005, 0), id=MARKUP))
            wait_for_ink_at(page, 0.005, 0)
            assert page.evaluate("id => fleet.byId.get(id).sin", MARKUP) == -1
            assert page.evaluate("id => fleet.byId.get(id).trail.length", MARKUP) == 2
            expect(page.locator("#events li")).to_have_text([f"enter{MARKUP}{MARKUP}00:00:30"])

            page.click("#map", position=on_map(page, 0.005, 0))
            expect(page.locator("#card-title")).to_have_text(MARKUP)
            page.fill("#search", "moo")
            page.click("#matches button")
            expect(page.locator("#card")).to_contain_text("lon0.012")
            page.fill("#search", "nobody")
            expect(page.locator("#matches")).to_be_visible()
            page.press("#search", "Escape")

            page.get_by_role("tab", name="Zones").click()
            page.locator("#zones button", has_text="1 inside").click()
            expect(page.locator("#card dt")).to_have_text(["inside", MARKUP])
            page.get_by_role("tab", name="Job").click()
            expect(page.locator(".step", has_text="geofence-3")).to_contain_text("5 → 1")
            assert page.title() == "wakeline" and not page.locator("img").count()


def test_a_crowd_is_drawn_whole_up_to_a_limit_and_then_says_so(browser):
    def crowd(ids, second):
        ids = np.arange(*ids)
        places = {"lon": ids % 200 / 100 + second / 1e4, "lat": ids // 200 / 1000}
        return pl.DataFrame({"id": ids + 2**60, "time": EPOCH.replace(second=second), **places})

    feed = tap(crowd((0, 1), 0))
    with served(wl.read(feed).tracks()) as job:
        feed.pour(crowd((0, 20_000), 0), crowd((0, 20_000), 1))
        job.when("/objects?limit=1", lambda page: page["total"] == 20_000)
        with opened(browser, f"{job.base_url}/") as page:
            until(page, "fleet.objects.length === 20000")
            wait_for_ink_at(page, 1.0001, 0.05)
            page.fill("#search", str(2**60 + 12_345))
            expect(page.locator("#matches")).to_have_text(str(2**60 + 12_345))
            feed.pour(crowd((20_000, 40_000), 2), crowd((20_000, 40_000), 3))
            expect(page.locator("#in-view")).to_contain_text("of 40,000 drawn")


def test_the_demo_is_live_and_ends_well_on_an_interrupt(browser):
    command = [sys.executable, "-m", "wakeline", "demo", "--live", "--serve", "0", "--speed", "120"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as demo:
        try:
            url = next(line.split()[-1] for line in demo.stderr if "http://" in line)
            with opened(browser, url) as page:
                expect(page.locator("#events")).to_contain_text("ferry terminal")
                until(page, "chart.zones.length === 8 && fleet.wakes.length > 5")
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0


def test_the_report_filters_by_text_and_period_sorts_and_shows_a_row(browser, tmp_path):
    rows = pl.concat([fixes((0, 0, 0), (100, 0.01, 0), id=MARKUP), fixes((1000, 0.01, 0), (1100, 0.02, 0), id="b")])
    wl.read(rows).tracks().geofence(two_zones(MARKUP)).write(tmp_path / "<b>.html")
    with opened(browser, (tmp_path / "<b>.html").as_uri()) as page:
        ids = page.locator("#rows td:first-child")
        expect(ids).to_have_text([MARKUP, MARKUP, "b", "b"])
        page.click("#map", position=on_map(page, 0.016, 0))
        expect(page.locator("#card")).to_contain_text("zoneeasteventexittime2024-06-01 00:17:40")
        for _ in range(2):
            page.locator("th button", has_text="lon").click()
        expect(ids).to_have_text(["b", "b", MARKUP, MARKUP])
        page.click("#bars i:last-child")
        expect(ids).to_have_text(["b"])
        page.click("#bars i:last-child")
        page.fill("#search", "ONERROR")
        expect(ids).to_have_text([MARKUP, MARKUP])
        assert page.title() == "<b>" and not page.locator("img").count() and page.locator("#thinning").is_hidden()


def test_every_kind_of_result_makes_a_report(browser, tmp_path):
    harbour = wl.read(pl.read_parquet(HARBOUR).tail(3000))
    tracks = harbour.tracks()
    odd = pl.DataFrame(
        {"^a.*$": [[1], None], "n": [float("nan"), 1], "geometry": [b"\x01", None], "vast": [2**63 - 1, 0]}
    )
    streams = {
        "motion": tracks.motion(),
        "visits": tracks.visits(ZONES),
        "trips": tracks.trips("100m", "10min"),
        "density": tracks.density("1km"),
        "counts": harbour.window("1h").agg(pl.len()),
        "nothing": tracks.filter(pl.col("lat") < 0),
        "odd": wl.read(odd),
    }
    summary = wl.run({str(tmp_path / f"{name}.html"): stream for name, stream in streams.items()})
    for name in streams:
        with opened(browser, (path := tmp_path / f"{name}.html").as_uri(), 390) as page:
            expect(page.locator("#figures b").first).to_have_text(f"{summary.written[str(path)]:,}")
            assert page.locator("#rows tr").count() == min(100, summary.written[str(path)])
            assert page.locator("#map").is_visible() == (name in ("motion", "visits", "trips", "density"))
            if name in ("motion", "trips", "density"):
                until(page, "chart.top.getImageData(0, 0, 390, 400).data.filter(Boolean).length > 2000")


def test_a_report_of_a_flat_site_is_drawn_in_metres(browser, tmp_path):
    tags = fixes((0, 0, 0), (60, 0, 0)).select(
        "id", "time", x=pl.Series([500, 530]), y=pl.Series([5_400_000, 5_400_040])
    )
    wl.read(tags, crs="local").tracks().write(tmp_path / "site.html")
    with opened(browser, (tmp_path / "site.html").as_uri()) as page:
        ends = "rows.map(({ place: [x, y] }) => [latitudeOf(y), x * 360 - 180])"
        assert page.evaluate(f"chart.map.distance(...{ends})") == pytest.approx(50, rel=0.01)
        assert page.evaluate(f"{ends}.every((end) => chart.map.getBounds().contains(end))")
        assert page.evaluate("chart.map.getZoom()") > 19
        expect(page.locator("#tiles")).to_be_hidden()


def test_a_large_result_is_thinned_along_tracks_and_says_so(browser, tmp_path):
    steps = pl.int_range(300_000, eager=True)
    times = (steps // 100 * 1_000_000).cast(pl.Datetime("us", "UTC"))
    wl.read(pl.DataFrame({"id": steps % 100, "time": times, "lon": steps / 1e6, "lat": 0.0})).write(tmp_path / "a.html")
    with opened(browser, (tmp_path / "a.html").as_uri()) as page:
        expect(page.locator("#thinning")).to_contain_text("50,000 of the 300,000 rows")
        expect(page.locator("#thinning")).to_contain_text("50 of the 100 objects")
        assert page.evaluate("DATA.timeline.counts.reduce((a, b) => a + b)") == 300_000


def test_a_plot_shows_in_a_notebook_and_fetches_tiles_only_when_asked(browser, tmp_path, monkeypatch):
    class Tiles(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            self.send_response(200)
            self.send_header("Content-Type", "image/svg+xml")
            self.end_headers()
            self.wfile.write(b'<svg xmlns="http://www.w3.org/2000/svg"/>')

    asked = []
    with ThreadingHTTPServer(("127.0.0.1", 0), Tiles) as tiles:
        Thread(target=tiles.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{tiles.server_port}/"
        monkeypatch.setenv("WAKELINE_TILES", origin + "{z}/{x}/{y}.svg")
        plot = wl.read(fixes((0, 0, 0), (100, 0.01, 0))).tracks().geofence(two_zones()).plot()
        (tmp_path / "notebook.html").write_text('<meta charset="utf-8">' + plot._repr_html_(), "utf-8")
        with opened(browser, (tmp_path / "notebook.html").as_uri()) as page:
            expect(page.frame_locator("iframe").locator("#rows tr")).to_have_count(2)
        plot.save(tmp_path / "plot.html")
        with opened(browser, (tmp_path / "plot.html").as_uri(), also=[origin]) as page:
            assert not asked
            page.click("#tiles")
            expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()
        tiles.shutdown()
    assert asked
