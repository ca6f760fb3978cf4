// The report's bar chart of rows over time. Dragging across it chooses a period.

/** `onChoice` gets [from, until] in milliseconds, or null for all time. */
function showTimeline({ start, bar, counts }, onChoice) {
  const most = Math.max(...counts), timeAt = (place) => start + place * bar;
  const bars = counts.map((rows, place) => {
    const made = element("i");
    made.style.setProperty("--height", rows ? `max(2px, ${(100 * rows) / most}%)` : "0px");
    made.title = `${timeText(timeAt(place))}: ${counted(rows, "row")}`;
    return made;
  });
  $("bars").replaceChildren(...bars);
  $("timeline-title").textContent = `Rows per ${durationText(bar / 1000)}, up to ${count(most)}`;
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((share) => timeText(timeAt(share * counts.length)));
  $("ticks").replaceChildren(...ticks.map((text) => element("span", bar < 60_000 ? text : text.slice(0, 16))));

  let anchor = null, chosen = null;
  const placeOf = (event) => {
    const box = $("bars").getBoundingClientRect();
    return Math.max(0, Math.min(bars.length - 1, Math.floor(((event.clientX - box.left) / box.width) * bars.length)));
  };
  const choose = (places) => {
    chosen = places;
    bars.forEach((each, place) => each.classList.toggle("out", !!places && (place < places[0] || place > places[1])));
    const period = places && [timeAt(places[0]), timeAt(places[1] + 1)];
    $("timeline-hint").textContent = period ? `${period.map(timeText).join(" to ")}. Click to clear.` : "Drag to choose a period";
    onChoice(period);
  };
  $("bars").onpointerdown = (event) => {
    anchor = placeOf(event);
    $("bars").setPointerCapture(event.pointerId);
    choose(chosen ? null : [anchor, anchor]);
  };
  $("bars").onpointermove = (event) => {
    const place = placeOf(event);
    if (anchor !== null && (chosen || place !== anchor)) choose([Math.min(anchor, place), Math.max(anchor, place)]);
  };
  $("bars").onpointerup = $("bars").onpointercancel = () => (anchor = null);
  choose(null);
}
