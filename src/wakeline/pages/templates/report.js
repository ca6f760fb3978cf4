// The report: fixes as tracks, other rows as dots, lines or shapes, and zones shaded by their share of the rows.

const TRACK_INKS = ["#3ee0c8", "#62b6ff", "#b79cff", "#ff9ec4", "#9be37a", "#7fe3ff"];
const cellOf = (name) => {
  const at = DATA.columns.indexOf(name);
  return (cells) => cells[at] ?? null;
};
const [zoneOf, eventOf, trackOf, speedOf] = ["zone", "event", "track", "speed_mps"].map(cellOf);
const [timeOf, pathOf] = ["time", "path"].map((role) => cellOf(DATA.roles[role]));
const coordinates = ["lon", "lat", "end_lon", "end_lat"].map((role) => cellOf(DATA.roles[role]));
const distanceOf = cellOf("distance_m"), sides = ["west", "south", "east", "north"].map(cellOf);
const isGrid = DATA.rows.length > 0 && DATA.rows.every((cells) => [...sides, distanceOf].every((read) => Number.isFinite(read(cells))));
const mostDistance = DATA.rows.reduce((most, cells) => Math.max(most, distanceOf(cells)), 1);

const rows = DATA.rows.map((cells, at) => {
  const degrees = coordinates.map((read) => read(cells)), shape = DATA.shapes && shapeOf(DATA.shapes[at]);
  const [place, end] = Math.abs(degrees[1] ?? NaN) <= (DATA.site ? Infinity : 90) ? placesOf(degrees) : [];
  return { cells, place: place ?? shape?.paths[0]?.[0], end, shape, time: parseTime(timeOf(cells)) };
});
let shown = rows, tracks = [], period = null, chosen = null;

const chart = new Chart((pen) => {
  pen.lineWidth = 1;
  pen.globalAlpha = tracks.length > 20 ? 0.55 : 0.9;
  for (const { ink, places } of tracks) {
    pen.strokeStyle = ink;
    pen.beginPath();
    chart.trace(pen, places);
    pen.stroke();
  }
  if (DATA.roles.path) for (const { ink, places } of tracks) drawDot(pen, places.at(-1), ink, 2.5);
  else for (const row of shown) drawRow(pen, row);
  pen.globalAlpha = 1;
  chart.drawLabels(pen);
  if (chosen?.place) chart.ring(pen, chosen.place, 9, INK.chosen);
});
const table = new Table(DATA.columns, (row) => {
  choose(row);
  if (row.place) chart.map.panTo([latitudeOf(row.place[1]), (row.place[0] + chart.turns(row.place[0])) * 360 - 180]);
  else chart.fit(chart.zoneCorners(chart.zones.filter((zone) => zone.name === zoneOf(row.cells))));
});

function drawDot(pen, [x, y], ink, radius) {
  pen.fillStyle = ink;
  if (radius < 2) return pen.fillRect(chart.left(x) - radius, chart.down(y) - radius, 2 * radius, 2 * radius);
  pen.beginPath();
  pen.arc(chart.left(x), chart.down(y), radius, 0, 7);
  pen.fill();
}

function drawGridCell(pen, cells) {
  const [[west, south], [east, north]] = placesOf(sides.map((read) => read(cells)), true);
  const heat = (distanceOf(cells) / mostDistance) ** 0.4, across = (from, to) => Math.max(1, (to - from) * chart.scale);
  Object.assign(pen, { globalAlpha: 0.3 + 0.7 * heat, fillStyle: `hsl(${215 - 160 * heat} 80% ${42 + 28 * heat}%)` });
  pen.fillRect(chart.left(west), chart.down(north), across(west, east), across(north, south));
}

function drawRow(pen, { cells, place, end, shape }) {
  const ink = eventInk(eventOf(cells));
  if (isGrid) return drawGridCell(pen, cells);
  if (shape) return chart.drawShape(pen, shape, ink, 0.15);
  pen.globalAlpha = 0.7;
  if (place) drawDot(pen, place, ink, shown.length > 5000 ? 1.2 : 2.75);
  if (!end) return;
  pen.strokeStyle = INK.moving;
  pen.beginPath();
  chart.trace(pen, [place, end]);
  pen.stroke();
}

/** A line for each track, broken where the speed is unknown: across a gap. */
function tracksOf(fixes) {
  const open = new Map(), lines = [], inks = new Map(), hasSpeed = DATA.columns.includes("speed_mps");
  for (const { cells, place: [x, y] } of fixes.filter((row) => row.place).sort((a, b) => a.time - b.time)) {
    const name = `${trackOf(cells)} ${pathOf(cells)}`;
    if (!inks.has(name)) inks.set(name, TRACK_INKS[inks.size % TRACK_INKS.length]);
    if (!open.has(name) || (hasSpeed && speedOf(cells) === null)) {
      lines.push({ ink: inks.get(name), places: [] });
      open.set(name, lines.at(-1).places);
    }
    const places = open.get(name);
    places.push([x + Math.round((places.at(-1)?.[0] ?? x) - x), y]);
  }
  return lines;
}

function choose(row) {
  chosen = row;
  $("card").hidden = true;
  const fields = row && DATA.columns.map((name, at) => [name, row.cells[at]]);
  if (row) showCard(valueText(pathOf(row.cells) ?? row.cells[0]), fields, () => choose(null));
  chart.redraw();
}

function filter() {
  const wanted = $("search").value.trim().toLowerCase();
  const matches = (row) => (row.text ??= row.cells.map(valueText).join("\n").toLowerCase()).includes(wanted);
  shown = rows.filter((row) => (!period || (row.time >= period[0] && row.time < period[1])) && (!wanted || matches(row)));
  tracks = DATA.roles.path ? tracksOf(shown) : [];
  const byZone = Map.groupBy(shown, (row) => zoneOf(row.cells));
  const most = [...byZone.values()].reduce((most, each) => Math.max(most, each.length), 1);
  for (const zone of chart.zones) zone.opacity = 0.05 + (0.25 * (byZone.get(zone.name)?.length ?? 0)) / most;
  table.show(shown);
  chart.redraw(true);
}

$("title").textContent = DATA.title;
$("figures").append(figure(count(DATA.total), DATA.total === 1 ? "row" : "rows"));
if (DATA.zones.length) $("figures").append(figure(count(DATA.zones.length), DATA.zones.length === 1 ? "zone" : "zones"));
if (DATA.thinning) {
  $("thinning").hidden = false;
  $("thinning").textContent = `Thinned: the map and the table show ${count(rows.length)} of the ${count(DATA.total)} rows, `
    + `${DATA.thinning}. Write a .parquet or .csv file to get them all.`;
}
for (const event of ["enter", "exit"].filter((event) => rows.some((row) => eventOf(row.cells) === event))) {
  $("legend").append(element("span", element(`i.${event}`), event));
}
if (isGrid) $("legend").append(element("span", "brighter cells: more distance travelled"));
chart.setZones(DATA.zones);
if (DATA.zones.length) $("legend").append(element("span", element("i.zone"), "zone"));
const extent = rows.flatMap((row) => (row.shape?.paths.length ? chart.zoneCorners([row.shape]) : [row.place, row.end]));
$("chart").hidden = !extent.some(Boolean) && !chart.zones.length;
$("timeline").hidden = !DATA.timeline;
$("search").oninput = filter;
DATA.timeline ? showTimeline(DATA.timeline, (choice) => filter((period = choice))) : filter();
chart.fit(extent.some(Boolean) ? extent.filter(Boolean) : chart.zoneCorners());
chart.map.on("click", (event) => choose(chart.nearest(shown, event.containerPoint)));
