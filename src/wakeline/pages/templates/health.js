// The job's figures, and its graph drawn as lines beside a list of its steps.

const STEP_HEIGHT = 46, LANE_WIDTH = 13;

function drawing(tag, attributes) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

/** A step takes the first lane in which no line has to go on below it. */
function graphOf(steps) {
  const rowOf = new Map(steps.map((step, row) => [step.name, row]));
  const lastUse = steps.map((step) => steps.findLastIndex((later) => later.inputs.some((link) => link.step === step.name)));
  const busyUntil = [], lanes = steps.map((step, row) => {
    const free = (lane) => (busyUntil[lane] ?? -1) <= row;
    const lane = [...busyUntil.keys(), busyUntil.length].find(free);
    busyUntil[lane] = lastUse[row];
    return lane;
  });
  const x = (row) => 5 + lanes[row] * LANE_WIDTH, y = (row) => row * STEP_HEIGHT + 15;
  const lines = steps.flatMap((step, row) => step.inputs.map((link) => {
    const from = rowOf.get(link.step);
    return drawing("path", { d: `M${x(from)} ${y(from)}V${y(row) - 22}Q${x(from)} ${y(row)} ${x(row)} ${y(row)}` });
  }));
  const width = busyUntil.length * LANE_WIDTH + 8, picture = drawing("svg", { width });
  picture.append(...lines, ...steps.map((_, row) => drawing("circle", { cx: x(row), cy: y(row), r: 5 })));
  const list = element("div", ...steps.map(stepLine));
  list.style.marginLeft = `${width}px`;
  return element("div.graph", picture, list);
}

const lagText = (lag) => (lag === null ? "" : `${durationText(lag)} behind`);

function stepLine(step) {
  const rows = step.rows_in === step.rows_out ? counted(step.rows_in, "row") : `${count(step.rows_in)} → ${count(step.rows_out)}`;
  const about = step.address ?? (step.state_bytes ? `${bytesText(step.state_bytes)} of state` : "");
  return element("div.step", element("b", step.name), element("span", rows), element("small", about), element("small", lagText(step.lag_s)));
}

function showHealth(job) {
  const splitText = (split) => (split.idle ? "idle" : lagText(split.lag_s))
    + (split.name === job.holding_back && job.splits.length > 1 ? ", holding time back" : "");
  const splits = job.splits.toSorted((a, b) => (b.name === job.holding_back) - (a.name === job.holding_back)).slice(0, 50);
  const account = [
    ["Running for", durationText(job.seconds)],
    ...(job.progress === null ? [] : [["Done", `${Math.floor(job.progress * 100)}%`]]),
    ["Rows read", count(job.read)],
    ...Object.entries(job.set_aside).map(([reason, rows]) => [`Set aside: ${reason}`, count(rows)]),
    ["Last commit (UTC)", job.committed_at ?? "none yet"],
  ];
  $("job").replaceChildren(
    element("h3", "Health"), fieldList(account),
    element("h3", "Splits"), fieldList(splits.map((split) => [split.name, splitText(split)])),
    element("h3", "Steps"), graphOf(job.steps),
  );
}
