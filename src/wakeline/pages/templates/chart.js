// The map. Leaflet pans, zooms and fetches tiles; all else is drawn on two canvases, which scales to many objects.
// A place is [x, y] on the Mercator square from 0 to 1.

const INK = {
  grid: "#7aa7d91c", gridText: "#5f7f9f", zone: "#e9b949", zoneText: "#f0d48e", sea: "#0a1626",
  moving: "#3ee0c8", still: "#7f9dbd", silent: "#3b526b", chosen: "#ffffff", enter: "#5be38f", exit: "#ff8a73",
};
const FONT = 'Inter, system-ui, "Segoe UI", sans-serif';
const GRID_STEPS = [1e-4, 2e-4, 5e-4, 1e-3, 2e-3, 5e-3, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 90];
const MOST_LABELS = 80, LABEL_FONT = `500 11px ${FONT}`;

const eventInk = (event) => (event === "enter" || event === "exit" ? INK[event] : INK.moving);
const mercatorX = (lon) => lon / 360 + 0.5;
const mercatorY = (lat) => 0.5 - Math.asinh(Math.tan((Math.max(-85, Math.min(85, lat)) * Math.PI) / 180)) / (2 * Math.PI);
const latitudeOf = (y) => (Math.atan(Math.sinh((0.5 - y) * 2 * Math.PI)) * 180) / Math.PI;

// A flat site is drawn at the equator, from the first place that is asked for, so that the scale bar is right.
const EQUATOR_M = 40075016.686;
let siteOrigin = null;

/** Places from lon, lat, lon, ..., each the short way round from the one before unless `asGiven`. */
function placesOf(degrees, asGiven = false) {
  const places = [];
  for (let at = 0; at < degrees.length && degrees[at] !== null; at += 2) {
    if (DATA.site) {
      siteOrigin ??= degrees.slice(at, at + 2);
      places.push([0.5 + (degrees[at] - siteOrigin[0]) / EQUATOR_M, 0.5 - (degrees[at + 1] - siteOrigin[1]) / EQUATOR_M]);
      continue;
    }
    const x = mercatorX(degrees[at]);
    places.push([asGiven || !at ? x : x + Math.round(places.at(-1)[0] - x), mercatorY(degrees[at + 1])]);
  }
  return places;
}

function boxOf(places) {
  const box = [Infinity, Infinity, -Infinity, -Infinity];
  for (const [x, y] of places) {
    box[0] = Math.min(box[0], x), box[1] = Math.min(box[1], y);
    box[2] = Math.max(box[2], x), box[3] = Math.max(box[3], y);
  }
  return box;
}

function shapeOf(drawn) {
  const paths = drawn.paths.map((path) => placesOf(path, true));
  return { ...drawn, paths, box: boxOf(paths.flat()) };
}

class Chart {
  /** `paint(pen, chart)` draws the page's own layer and the labels, and gives true for another frame. */
  constructor(paint, underlay = () => {}) {
    Object.assign(this, { paint, underlay, zones: [] });
    this.map = L.map("map", { zoomControl: false, zoomAnimation: false, zoomSnap: 0.25, minZoom: 1, maxZoom: DATA.site ? 25 : 19 });
    this.map.setView([20, 0], 2).attributionControl.setPrefix("Leaflet");
    L.control.zoom({ position: "topright" }).addTo(this.map);
    L.control.scale({ position: "bottomright", imperial: false }).addTo(this.map);
    [this.ground, this.top] = [0, 1].map(() => $("map").appendChild(element("canvas.layer")).getContext("2d"));
    this.map.on("move resize", () => this.redraw(true));
    new ResizeObserver(() => this.map.invalidateSize()).observe($("map"));

    const credit = DATA.tiles.includes("openstreetmap") ? "© OpenStreetMap contributors" : "";
    const tiles = L.tileLayer(DATA.tiles, { maxZoom: 19, attribution: credit });
    $("tiles").hidden = Boolean(DATA.site);
    $("tiles").onclick = () => {
      this.map.hasLayer(tiles) ? tiles.remove() : tiles.addTo(this.map);
      $("tiles").ariaPressed = this.map.hasLayer(tiles);
    };
    this.redraw(true);
  }

  setZones(zones) {
    this.zones = zones.map(shapeOf).filter((zone) => zone.paths.length);
    this.redraw(true);
  }

  /** Show these places, across the antimeridian if that is shorter. */
  fit(places) {
    if (!places.length) return;
    const boxes = [boxOf(places), boxOf(places.map(([x, y]) => [x < 0.5 ? x + 1 : x, y]))];
    const [west, north, east, south] = boxes[+(boxes[1][2] - boxes[1][0] < boxes[0][2] - boxes[0][0] - 0.2)];
    const corners = [[latitudeOf(south), west * 360 - 180], [latitudeOf(north), east * 360 - 180]];
    this.map.invalidateSize().fitBounds(corners, { padding: [24, 24], maxZoom: DATA.site ? 22 : 15, animate: false });
  }

  zoneCorners(zones = this.zones) {
    return zones.flatMap(({ box }) => [box.slice(0, 2), box.slice(2)]);
  }

  redraw(moved = false) {
    this.moved ||= moved;
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      if (this.moved) this.drawGround();
      this.moved = false;
      if (this.paint(this.blank(this.top), this)) this.redraw();
    });
  }

  /** The copy of the world nearest the centre, for something at `x`. */
  turns(x) { return Math.round(this.centreX - x); }
  left(x, turns = this.turns(x)) { return (x + turns - this.centreX) * this.scale + this.width / 2; }
  down(y) { return (y - this.centreY) * this.scale + this.height / 2; }

  trace(pen, places, turns = this.turns(places[0][0])) {
    places.forEach(([x, y], at) => pen[at ? "lineTo" : "moveTo"](this.left(x, turns), this.down(y)));
  }

  /** Fills with `colour` at this `opacity`, and gives the shape's box on screen if it is in view. */
  drawShape(pen, { paths, box, area }, colour, opacity) {
    const turns = this.turns((box[0] + box[2]) / 2);
    const [left, top, right, bottom] = box.map((value, at) => (at % 2 ? this.down(value) : this.left(value, turns)));
    if (!(right >= 0 && left <= this.width && bottom >= 0 && top <= this.height)) return null;
    pen.fillStyle = pen.strokeStyle = colour;
    pen.beginPath();
    if (right - left + bottom - top < 3) pen.arc(left, top, 2, 0, 7);
    else for (const path of paths) this.trace(pen, path, turns);
    pen.globalAlpha = opacity;
    if (area) pen.fill("evenodd");
    pen.globalAlpha = 0.7;
    pen.stroke();
    pen.globalAlpha = 1;
    return [left, top, right, bottom];
  }

  ring(pen, [x, y], radius, colour) {
    pen.strokeStyle = colour;
    pen.lineWidth = 1.5;
    pen.beginPath();
    pen.arc(this.left(x), this.down(y), radius, 0, 7);
    pen.stroke();
  }

  /** Of things with a `place`, the one nearest a click, if it is within a fingertip. */
  nearest(things, { x, y }) {
    let best = null, least = 18;
    for (const thing of things) {
      const distance = thing.place ? Math.hypot(this.left(thing.place[0]) - x, this.down(thing.place[1]) - y) : least;
      if (distance < least) [best, least] = [thing, distance];
    }
    return best;
  }

  blank(pen) {
    const ratio = window.devicePixelRatio, [width, height] = [this.width, this.height].map((n) => Math.round(n * ratio));
    if (pen.canvas.width !== width || pen.canvas.height !== height) Object.assign(pen.canvas, { width, height });
    pen.setTransform(ratio, 0, 0, ratio, 0, 0);
    pen.clearRect(0, 0, this.width, this.height);
    pen.lineJoin = "round";
    return pen;
  }

  drawGround() {
    const centre = this.map.getCenter(), size = this.map.getSize();
    Object.assign(this, { width: size.x, height: size.y, scale: 256 * 2 ** this.map.getZoom() });
    Object.assign(this, { centreX: mercatorX(centre.lng), centreY: mercatorY(centre.lat) });
    const pen = this.blank(this.ground);
    pen.lineWidth = 1;
    if (!DATA.site) this.drawGraticule(pen);
    this.underlay(pen);
    const boxes = this.zones.map((zone) => this.drawShape(pen, zone, INK.zone, zone.opacity ?? 0.07));
    this.placeLabels(pen, boxes);
  }

  drawGraticule(pen) {
    const view = this.map.getBounds(), step = GRID_STEPS.find((step) => (step / 360) * this.scale > 90) ?? 90;
    const label = (degrees, sides) => `${+Math.abs(degrees).toFixed(4)}°${sides[+(degrees < 0)]}`;
    const lines = (from, to) => Array.from({ length: (to - from) / step + 2 }, (_, n) => (Math.floor(from / step) + n) * step);
    Object.assign(pen, { font: `10px ${FONT}`, textAlign: "left", strokeStyle: INK.grid, fillStyle: INK.gridText });
    pen.beginPath();
    for (const lon of lines(view.getWest(), view.getEast())) {
      const x = Math.round(this.left(mercatorX(lon), 0)) + 0.5;
      pen.moveTo(x, 0), pen.lineTo(x, this.height);
      if (x > 50) pen.fillText(label(L.Util.wrapNum(lon, [-180, 180], true), "EW"), x + 5, 14);
    }
    for (const lat of lines(view.getSouth(), view.getNorth()).filter((lat) => Math.abs(lat) < 85)) {
      const y = Math.round(this.down(mercatorY(lat))) + 0.5;
      pen.moveTo(0, y), pen.lineTo(this.width, y);
      pen.fillText(label(lat, "NS"), 6, y - 5);
    }
    pen.stroke();
  }

  /** On the first side of each zone where the label covers no other, and if it can, no zone. */
  placeLabels(pen, boxes) {
    const taken = (this.labels = []), inView = boxes.filter(Boolean), crowded = inView.length > MOST_LABELS;
    const clearOf = (others) => (a) => !others.some((b) => a[0] < b[2] && b[0] < a[2] && a[1] < b[3] && b[1] < a[3]);
    pen.font = LABEL_FONT;
    boxes.forEach((box, at) => {
      if (!box || taken.length > MOST_LABELS || (crowded && box[2] - box[0] < 120)) return;
      const name = this.zones[at].name.slice(0, 40), width = pen.measureText(name).width;
      const centred = (box[0] + box[2] - width) / 2, level = (box[1] + box[3]) / 2 - 7;
      const sides = [[box[2] + 9, level], [box[0] - width - 9, level], [centred, box[1] - 17], [centred, box[3] + 4]];
      const free = sides.map(([x, y]) => [x, y, x + width, y + 14]).filter(clearOf(taken))
        .filter((label) => label[0] > 0 && label[1] > 16 && label[2] < this.width && label[3] < this.height);
      const label = free.find(clearOf(inView)) ?? free[0];
      if (label) taken.push([...label, name]);
    });
  }

  drawLabels(pen) {
    Object.assign(pen, { font: LABEL_FONT, fillStyle: INK.zoneText, strokeStyle: INK.sea, lineWidth: 3.5 });
    for (const [x, y, , , name] of this.labels) pen.strokeText(name, x, y + 11), pen.fillText(name, x, y + 11);
  }
}
