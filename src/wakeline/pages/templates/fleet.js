// The live map's objects: each an arrow or a dot with its trail, gliding to its latest place.

const UNDER_WAY_MPS = 0.5, SILENT_SECONDS = 1800, GLIDE_MS = 900, FLASH_MS = 1800;
const MOST_GLIDING = 1000, MOST_ARROWS = 6000, MOST_WAKE_STEPS = 30_000, FADES = 5;

class Fleet {
  constructor() {
    Object.assign(this, { objects: [], byId: new Map(), flashes: [], wakes: [], chosen: null });
  }

  /** `latest` is the job's latest event time, in seconds. */
  update(rows, latest) {
    const now = performance.now(), glides = rows.length <= MOST_GLIDING;
    this.objects = rows.map((row) => {
      const known = this.byId.get(row.id);
      const state = latest - row.time > SILENT_SECONDS ? "silent" : row.speed >= UNDER_WAY_MPS ? "moving" : "still";
      if (known?.time === row.time) return Object.assign(known, { state });
      const place = [mercatorX(row.lon), mercatorY(row.lat)], trail = placesOf(row.trail ?? []);
      const angle = (row.course * Math.PI) / 180;
      const object = { id: row.id, time: row.time, state, place, target: place, sin: Math.sin(angle), cos: Math.cos(angle) };
      object.trail = trail.slice(1).map(([x, y]) => [x + Math.round(place[0] - x), y]);
      if (glides && known && state === "moving" && Math.abs(known.place[0] - place[0]) < 0.5) {
        Object.assign(object, { from: known.place, since: now });
        if (known.state === "moving" && row.time - known.time < 600) this.wakes.push([known.target, place]);
      }
      return object;
    });
    this.byId = new Map(this.objects.map((object) => [object.id, object]));
    this.wakes = this.wakes.slice(-MOST_WAKE_STEPS);
  }

  flash(place, ink) {
    if (this.flashes.length < 50) this.flashes.push({ place, ink, since: performance.now() });
  }

  /** Every way taken since the page was opened. With no tiles, this is what shows where the roads or channels are. */
  paintWakes(pen, chart) {
    pen.strokeStyle = "#4f9fd838";
    for (let first = 0; first < this.wakes.length; first += 200) {
      pen.beginPath();
      for (const step of this.wakes.slice(first, first + 200)) chart.trace(pen, step);
      pen.stroke();
    }
  }

  paint(pen, chart) {
    const now = performance.now(), crowd = this.objects.length;
    let gliding = false;
    for (const object of this.objects.filter((object) => object.from)) {
      const share = Math.min(1, (now - object.since) / GLIDE_MS);
      object.place = object.from.map((start, axis) => start + share * (object.target[axis] - start));
      if (share === 1) object.from = null;
      gliding = true;
    }
    crowd > MOST_ARROWS ? this.paintDots(pen, chart) : this.paintTrails(pen, chart);
    chart.drawLabels(pen);
    for (const state of crowd > MOST_ARROWS ? [] : ["silent", "still", "moving"]) {
      pen.fillStyle = INK[state];
      for (const object of this.objects) if (object.state === state) this.paintObject(pen, chart, object, crowd);
    }
    this.flashes = this.flashes.filter((flash) => now - flash.since < FLASH_MS);
    for (const { place, ink, since } of this.flashes) {
      pen.globalAlpha = 1 - (now - since) / FLASH_MS;
      chart.ring(pen, place, 24 - 20 * pen.globalAlpha, ink);
    }
    pen.globalAlpha = 1;
    if (this.byId.has(this.chosen)) chart.ring(pen, this.byId.get(this.chosen).place, 13, INK.chosen);
    return gliding || this.flashes.length > 0;
  }

  /** Straight into the pixels, which spares a call to the canvas for each. */
  paintDots(pen, chart) {
    const { width, height } = pen.canvas, ratio = width / chart.width, size = Math.round(2 * ratio);
    if (this.image?.width !== width || this.image.height !== height) this.image = pen.createImageData(width, height);
    const pixels = new Uint32Array(this.image.data.buffer).fill(0);
    const pixelOf = (ink) => new Uint32Array(Uint8Array.from(`${ink}ff`.match(/\w\w/g), (hex) => parseInt(hex, 16)).buffer)[0];
    const inks = { moving: pixelOf(INK.moving), still: pixelOf(INK.still), silent: pixelOf(INK.silent) };
    for (const { state, place } of this.objects) {
      const x = Math.round((chart.left(place[0]) - 1) * ratio), y = Math.round((chart.down(place[1]) - 1) * ratio);
      if (x < 0 || y < 0 || x > width - size || y > height - size) continue;
      for (let row = y; row < y + size; row++) for (let at = x; at < x + size; at++) pixels[row * width + at] = inks[state];
    }
    pen.putImageData(this.image, 0, 0);
  }

  paintTrails(pen, chart) {
    Object.assign(pen, { strokeStyle: INK.moving, lineWidth: this.objects.length > MOST_GLIDING ? 1 : 1.6 });
    for (const { id, state, place, trail } of this.objects) {
      if (!trail.length || (state !== "moving" && id !== this.chosen)) continue;
      const places = [place, ...trail], part = Math.max(4, Math.ceil(trail.length / FADES));
      for (let first = 0; first < trail.length; first += part) {
        pen.globalAlpha = 0.6 * (1 - first / trail.length) ** 1.5;
        pen.beginPath();
        chart.trace(pen, places.slice(first, first + part + 1));
        pen.stroke();
      }
    }
    pen.globalAlpha = 1;
  }

  paintObject(pen, chart, { state, place, sin, cos }, crowd) {
    const x = chart.left(place[0]), y = chart.down(place[1]), size = crowd > MOST_GLIDING ? 4.5 : 8;
    if (x < -size || y < -size || x > chart.width + size || y > chart.height + size) return;
    const corner = (ahead, right) => pen.lineTo(x + size * (ahead * sin + right * cos), y - size * (ahead * cos - right * sin));
    pen.beginPath();
    if (state === "moving") corner(1, 0), corner(-0.8, 0.62), corner(-0.4, 0), corner(-0.8, -0.62);
    else pen.arc(x, y, size * 0.36, 0, 7);
    pen.fill();
  }
}
