"""One self-contained page, from our templates, styles and scripts and Leaflet's."""

import json
import os
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from html import escape
from importlib.resources import files
from string import Template
from typing import Any
from urllib.parse import urlsplit

_OURS, _LEAFLET = files("wakeline.pages") / "templates", files("xstatic.pkg.leaflet") / "data"
_OPEN_STREET_MAP = "https://tile.openstreetmap.org/{z}/{x}/{y}.png"


def template(name: str) -> str:
    return (_OURS / name).read_text("utf-8")


def map_page(title: str, body: str, scripts: Sequence[str], data: dict[str, Any]) -> str:
    """The scripts find `data` as DATA. The page's policy lets no other script run."""
    tiles = os.environ.get("WAKELINE_TILES") or _OPEN_STREET_MAP
    leaflet = (_LEAFLET / "leaflet.js").read_text("utf-8").partition("//# sourceMappingURL")[0]
    code = "\n".join([leaflet, *map(template, ["text.js", "chart.js", *scripts])])
    digest, origin = b64encode(sha256(code.encode()).digest()).decode(), urlsplit(tiles)
    policy = f"script-src 'sha256-{digest}'; connect-src 'self'; img-src data: {origin.scheme}://{origin.netloc}"
    # With no "<", nothing in the data can end its element.
    embedded = json.dumps({**data, "tiles": tiles}, separators=(",", ":"), allow_nan=False).replace("<", "\\u003c")
    tail = f'<script id="data" type="application/json">{embedded}</script>\n<script>{code}</script>'
    return page(title, template(body) + tail, policy, (_LEAFLET / "leaflet.css").read_text("utf-8"))


def page(title: str, body: str, policy: str = "img-src data:", style: str = "") -> str:
    parts = {"title": escape(title), "policy": escape(policy), "style": style + template("style.css"), "body": body}
    return Template(template("frame.html")).substitute(parts)
