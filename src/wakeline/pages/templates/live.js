// The live page: it polls the job for objects and health, and listens for its results.

const MOST_EVENTS = 100, STUCK_SECONDS = 30;
const fleet = new Fleet();
const chart = new Chart((pen) => fleet.paint(pen, chart), (pen) => fleet.paintWakes(pen, chart));
const state = { job: null, objects: null, rate: 0, counts: [], framed: false, hasZones: null, unseen: [] };

/** JSON in which an integer too long for a number, such as an id, stays as its text. */
const parseExactly = (text) => JSON.parse(text, (_, value, context) =>
  (Math.abs(value) > Number.MAX_SAFE_INTEGER && typeof value === "number" ? context?.source ?? value : value));

async function get(path, parse = parseExactly) {
  const reply = await fetch(path);
  return reply.ok ? parse(await reply.text()) : null;
}

/** Repeat, leaving the browser and the job idle for most of the time however long a turn takes. */
async function poll(pause, action) {
  for (;;) {
    const started = performance.now();
    if (!document.hidden) await action().catch(showFailure);
    await new Promise((wake) => setTimeout(wake, Math.max(pause, Math.min(5000, 4 * (performance.now() - started)))));
  }
}

function showStatus(status) {
  $("status").textContent = $("status").className = status;
}

function showFailure(error) {
  if (error instanceof TypeError && /fetch|load|network/i.test(error.message)) showStatus("disconnected");
  else console.error(error);
}

function showFigures() {
  const { job, objects, rate } = state;
  $("figures").replaceChildren(
    figure(count(objects ?? 0), "objects"),
    figure(count(rate), "rows a second"),
    figure(count(Object.values(job.set_aside).reduce((sum, rows) => sum + rows, 0)), "set aside"),
    figure(valueText(job.latest_time) || "–", "event time, UTC"),
  );
}

async function updateJob() {
  const job = await get("job");
  if (!job) return showStatus("disconnected");
  state.counts = [...state.counts.slice(-5), [job.seconds, job.read]];
  const [then, read] = state.counts[0];
  Object.assign(state, { job, rate: job.seconds > then ? Math.max(0, job.read - read) / (job.seconds - then) : 0 });
  showStatus(job.status === "running" && job.age_s > STUCK_SECONDS ? "stalled" : job.status);
  showFigures();
  showHealth(job);
  if (job.steps.length && state.hasZones === null) {
    chart.setZones(await get("map/zones", JSON.parse));
    state.hasZones = chart.zones.length > 0;
    if (!state.framed) chart.fit(chart.zoneCorners());
  }
  if (state.hasZones && !$("zones").hidden) await updateZones();
}

/** What is in view and a little more, as west,south,east,north. */
function viewBox() {
  const view = chart.map.getBounds().pad(0.15), wrap = (lon) => L.Util.wrapNum(lon, [-180, 180], true);
  const [west, east] = view.getEast() - view.getWest() >= 360 ? [-180, 180] : [wrap(view.getWest()), wrap(view.getEast())];
  return [west, Math.max(-90, view.getSouth()), east, Math.min(90, view.getNorth())].map((n) => n.toFixed(6)).join();
}

/** The first view has the zones near the objects, and the objects but for far outliers. */
function frame() {
  const places = fleet.objects.map((object) => object.place), corners = chart.zoneCorners();
  const [west, north, east, south] = boxOf(corners), reach = Math.max(east - west, south - north) / 8;
  const near = ([x, y]) => x > west - reach && x < east + reach && y > north - reach && y < south + reach;
  chart.fit(places.filter(near).length > places.length / 2 ? corners : places);
  state.framed = true;
}

async function updateObjects() {
  if (state.hasZones === null || !state.job.steps.some((step) => step.name.startsWith("latest-"))) return;
  const reply = await get(state.framed ? `map/objects?bbox=${viewBox()}` : "map/objects", JSON.parse);
  if (!reply) return;
  fleet.update(reply.objects, parseTime(state.job.latest_time) / 1000);
  state.objects = reply.total;
  const thinned = reply.objects.length < reply.in_view;
  $("in-view").textContent = thinned ? `${count(reply.objects.length)} of ${count(reply.in_view)} drawn: zoom in` : "";
  if (!state.framed && reply.objects.length) frame();
  showFigures();
  chart.redraw(true);
  if (fleet.chosen !== null) await showObject(fleet.chosen);
}

async function showObject(id) {
  // As a search, since a path cannot spell every id, and an object may have been forgotten.
  const row = /^\.*$/.test(id) || !fleet.byId.has(id)
    ? (await get(`objects?search=${encodeURIComponent(id)}`))?.objects.find((row) => String(row.id) === id)
    : await get(`objects/${encodeURIComponent(id)}`);
  if (row && fleet.chosen === id) showCard(id, Object.entries(row).filter(([name]) => name !== "id"), () => choose(null));
  return row;
}

async function choose(id, goThere = false) {
  fleet.chosen = id;
  $("card").hidden = $("matches").hidden = true;
  chart.redraw();
  const row = id === null ? null : await showObject(id);
  if (goThere && Number.isFinite(row?.lat) && Number.isFinite(row?.lon)) {
    chart.map.setView([row.lat, row.lon], Math.max(chart.map.getZoom(), 12), { animate: false });
  }
}

function listItem(onClick, ...children) {
  const button = element("button", ...children);
  button.onclick = onClick;
  return element("li", button);
}

async function updateZones() {
  const { zones } = (await get("zones?limit=200")) ?? { zones: [] };
  const items = zones.map(({ zone, inside }) =>
    listItem(() => showZone(zone), element("div", element("b", zone)), element("small", `${count(inside)} inside`)));
  // Replacing an item under the pointer would lose a click.
  if (items.map((item) => item.textContent).join("") !== $("zones").textContent) $("zones").replaceChildren(...items);
}

async function showZone(name) {
  await choose(null);
  chart.fit(chart.zoneCorners(chart.zones.filter((zone) => zone.name === name)));
  const reply = await get(`zones/${encodeURIComponent(name)}?limit=100`);
  const inside = reply?.inside.map((row) => [String(row.id), `since ${valueText(row.since).slice(5, 16)}`]);
  if (reply) showCard(name, [["inside", reply.total], ...inside], () => choose(null));
}

async function search() {
  const text = $("search").value.trim();
  const reply = text ? await get(`objects?limit=20&search=${encodeURIComponent(text)}`) : null;
  if (text !== $("search").value.trim()) return;
  const ids = reply?.objects.map((row) => String(row.id)).sort((a, b) => a.length - b.length || (a > b) - (a < b)) ?? [];
  $("matches").dataset.empty = "No object has that in its id.";
  $("matches").replaceChildren(...ids.map((id) => listItem(() => choose(id, true), element("div", element("b", id)))));
  $("matches").hidden = !text;
}

/** Any result as one line: what kind it is, whose, and the most telling of its other columns. */
function eventItem(row) {
  const id = row.id ?? row.id_a, time = row.time ?? row.end_time ?? row.window_end;
  const kind = row.event ?? (row.id_b !== undefined ? "pair" : "unseen_s" in row ? "stop" : "duration_s" in row ? "period" : "row");
  const told = ["id", "id_a", "id_b", "track", "track_a", "track_b", "time", "event"];
  const others = Object.entries(row).filter(([name, value]) => !told.includes(name) && value !== null);
  const about = [row.zone, Number.isFinite(row.duration_s) ? `for ${durationText(row.duration_s)}` : null].filter(Boolean).join(" ");
  const who = [id ?? Object.values(row)[0], row.id_b].filter((each) => each !== undefined).map(valueText).join(" and ");
  const detail = about || others.map(([name, value]) => `${name} ${valueText(value)}`).join(", ");
  const show = () => (id === undefined ? showCard(who, Object.entries(row), () => choose(null)) : choose(String(id), true));
  return listItem(
    show,
    element(kind === "enter" || kind === "exit" ? `span.tag.${kind}` : "span.tag", valueText(kind)),
    element("div", element("b", who), element("small", detail)),
    element("time", valueText(time).slice(11)),
  );
}

function listen() {
  const source = new EventSource(`events?newest=${MOST_EVENTS}`);
  source.onmessage = (message) => {
    const row = parseExactly(message.data);
    state.unseen = [row, ...state.unseen.slice(0, MOST_EVENTS)];
    if (row.event && Number.isFinite(row.lat) && Number.isFinite(row.lon) && state.framed) {
      fleet.flash(placesOf([row.lon, row.lat])[0], eventInk(row.event));
    }
  };
}

async function updateEvents() {
  $("events").prepend(...state.unseen.splice(0).map(eventItem));
  while ($("events").children.length > MOST_EVENTS) $("events").lastChild.remove();
}

for (const tab of $("tabs").children) {
  tab.onclick = () => {
    for (const each of $("tabs").children) {
      each.ariaSelected = each === tab;
      $(each.getAttribute("aria-controls")).hidden = each !== tab;
    }
    if (state.hasZones) updateZones().catch(showFailure);
  };
}
$("search").oninput = () => search().catch(showFailure);
$("search").onkeydown = async (event) => {
  if (event.key === "Enter") await search(), $("matches").querySelector("button")?.click();
  if (event.key === "Escape") $("matches").hidden = true;
};
chart.map.on("click", (event) => choose(chart.nearest(fleet.objects, event.containerPoint)?.id ?? null));
listen();
poll(1000, updateJob);
poll(400, updateObjects);
poll(250, updateEvents);
