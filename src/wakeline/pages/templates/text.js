// Making elements and writing values. Users' text only ever goes into text nodes.

const DATA = JSON.parse(document.getElementById("data").textContent);
const $ = (id) => document.getElementById(id);
const ISO_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z?$/;

/** `element("td.number", "12")`. Children that are null or false are left out. */
function element(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const made = document.createElement(tag);
  made.classList.add(...classes);
  made.append(...children.filter((child) => child !== null && child !== false));
  return made;
}

const count = (number) => Math.round(number).toLocaleString("en");
const counted = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;
const timeText = (time) => new Date(time).toISOString().slice(0, 19).replace("T", " ");
const parseTime = (text) => Date.parse(text?.endsWith("Z") ? text : `${text}Z`);

function valueText(value) {
  if (value === null || value === undefined) return "";
  if (typeof value === "object") return JSON.stringify(value);
  if (typeof value === "number") return String(Number.isInteger(value) ? value : +value.toPrecision(7));
  return ISO_TIME.test(value) ? value.slice(0, 19).replace("T", " ") : String(value);
}

/** An amount in the largest of `units`, pairs of a size and a name, of which it is at least two. */
function inUnits(amount, units) {
  const [size, name] = units.findLast(([size]) => amount >= 2 * size) ?? units[0];
  return `${+(amount / size).toFixed(amount < 10 * size ? 1 : 0)} ${name}`;
}

const durationText = (seconds) => inUnits(seconds, [[1, "s"], [60, "min"], [3600, "h"], [86400, "days"]]);
const bytesText = (bytes) => inUnits(bytes, [[1, "B"], [1e3, "kB"], [1e6, "MB"], [1e9, "GB"]]);

function figure(value, label) {
  return element("div.figure", element("b", value), element("span", label));
}

function fieldList(entries) {
  return element("dl", ...entries.flatMap(([name, value]) => [element("dt", name), element("dd", valueText(value))]));
}

/** The card over the map. */
function showCard(title, entries, onClose) {
  $("card-title").textContent = title;
  $("card-fields").replaceChildren(fieldList(entries));
  $("card-close").onclick = onClose;
  $("card").hidden = false;
}
