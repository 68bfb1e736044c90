// One run's distance and speed over time, with its stops, mistakes and hits marked.

const ZOOM_S = 3; // shown either side of a moment, at least
const timelines = new Map(); // by their id

// The lowest and highest value in each column of pixels; null breaks the line.
function columnsOf(run, values, x, [from, to]) {
  const columns = new Map();
  run.time.forEach((time, i) => {
    if (time < from || time > to) return;
    const pixel = Math.round(x(time));
    if (!columns.has(pixel)) columns.set(pixel, { time, seen: [] });
    if (values[i] !== null) columns.get(pixel).seen.push(values[i]);
  });
  return [...columns].map(([pixel, { time, seen }]) => ({
    pixel,
    time,
    ends: seen.length ? [seen.reduce((a, b) => Math.min(a, b)), seen.reduce((a, b) => Math.max(a, b))] : [],
  }));
}

function drawSeries(run, values, { x, y, plot }, span, style) {
  let d = "";
  let last = null;
  for (const column of columnsOf(run, values, x, span)) {
    const lost = last && run.gaps.some(([from, to]) => last.time < to && column.time > from);
    column.ends.forEach((value, i) => {
      const point = `${column.pixel} ${y(value).toFixed(1)}`;
      const joined = !style.startsWith("dots") && (i || (last?.ends.length && !lost));
      d += joined ? `L${point}` : `M${point}h0`;
    });
    last = column;
  }
  draw(plot, "path", { d, class: style });
}

function drawBands({ x, plot, top, bottom }, spans, [from, to], style) {
  const d = spans
    .filter(([start, end]) => end >= from && start <= to)
    .map(([start, end]) => `M${x(start)} ${top}H${Math.max(x(end), x(start) + 1)}V${bottom}H${x(start)}z`);
  draw(plot, "path", { d: d.join(""), class: style });
}

// A label that would overlap the one before is left out.
function drawLabels(svg, { x, right }, y, labels, style) {
  let freeFrom = 0;
  for (const [time, text] of labels) {
    const width = 8 * String(text).length + 6;
    const left = Math.min(x(time) + 3, right - width);
    if (left < freeFrom) continue;
    draw(svg, "text", { x: left, y, class: style }, text);
    freeFrom = left + width;
  }
}

function drawTimeline(details, run, span, moment, mistakes) {
  const inSpan = (time) => time >= span[0] && time <= span[1];
  const overlaps = ([start, end]) => end >= span[0] && start <= span[1];
  const shown = (...series) => series.flatMap((values) => values.filter((_, i) => inSpan(run.time[i])));
  const svg = details.querySelector(".distances");
  const distances = shown(...run.sensors.map((sensor) => sensor.read), run.believed, run.truth);
  const [, farthest] = extent(distances, [0, 0.5]);
  // The room above is for labels, and the room below for mistakes.
  const far = axes(svg, span, [-farthest / 8, farthest * 1.1], "", "Distance (m)");
  const speeds = extent(shown(run.closing, run.speed), [0, 0.2]);
  const fast = axes(details.querySelector(".speeds"), span, speeds, "Time (s)", "Closing speed (m/s)");
  for (const chart of [far, fast]) {
    drawBands(chart, run.stops, span, "zone");
    drawBands(chart, run.unknown, span, "unknown");
    drawBands(chart, run.gaps, span, "lost");
    drawBands(chart, run.hits.map((time) => [time, time]), span, "miss");
    if (moment) drawBands(chart, [moment], span, "chosen");
  }
  drawSeries(run, run.truth, far, span, "truth");
  drawSeries(run, run.believed, far, span, "line");
  run.sensors.forEach(({ read, silent }, number) => {
    drawSeries(run, read, far, span, `dots sensor-${number}`);
    const pixels = new Set(silent.map((i) => run.time[i]).filter(inSpan).map((time) => Math.round(far.x(time))));
    const d = [...pixels].map((pixel) => `M${pixel} ${far.top + 4 * number - 6}v4`).join("");
    draw(svg, "path", { d, class: `sensor-${number}` });
  });
  drawSeries(run, run.closing, fast, span, "line");
  drawSeries(run, run.speed, fast, span, "dashed");

  const labelled = (spans, label) =>
    spans.flatMap((each, i) => (overlaps(each) ? [[Math.max(each[0], span[0]), label(i)]] : []));
  drawLabels(svg, far, far.top + 20, labelled(run.stops, (i) => i + 1), "strong stop");
  drawLabels(svg, far, far.top + 35, labelled(run.unknown, () => "unknown"), "strong");
  drawLabels(svg, far, far.top + 50, run.hits.filter(inSpan).map((time) => [time, "hit"]), "strong");
  for (const mistake of mistakes.filter((each) => overlaps(each.span))) {
    const [from, to] = mistake.span.map((time) => far.x(clamp(time, span)));
    const [mark, style] = mistake.kind === "miss" ? [ring, "miss"] : [cross, "alarm"];
    draw(svg, "path", { d: `M${from} ${far.bottom - 8}H${to}`, class: style });
    mark(svg, from, far.bottom - 8);
  }
  return far;
}

function setUpTimeline(details) {
  const find = (selector) => details.querySelector(selector);
  let run, chart, span;
  let mistakes = [];
  let zoom = null; // the moment, what is said of it, and the button that led to it

  function update() {
    if (isFolded(details)) return;
    run ??= dataOf(details);
    const [first, last] = [run.time[0] ?? 0, run.time.at(-1) ?? 0];
    const shown = document.documentElement.classList.contains("on-paper") ? null : zoom;
    const [from, to] = shown?.moment ?? [first, last];
    const around = shown ? Math.max(ZOOM_S, (to - from) / 3) : 0;
    span = [Math.max(first, from - around), Math.max(to + around, first + 1)];
    find(".moment").textContent = shown?.words ?? "";
    find(".zoomed").hidden = !shown;
    find(".back").hidden = !shown?.button;
    chart = drawTimeline(details, run, span, shown?.button && shown.moment, mistakes);
  }

  function zoomTo(to) {
    zoom = to;
    update();
  }

  find("figure").addEventListener("click", ({ target, clientX }) => {
    if (!target.closest("svg")) return;
    const pixel = clientX - find(".distances").getBoundingClientRect().left;
    const time = clamp(scale([chart.left, chart.right], span)(pixel), [run.time[0], run.time.at(-1)]);
    zoomTo({ moment: [time, time] });
  });
  find(".whole").addEventListener("click", () => zoomTo(null));
  find(".back").addEventListener("click", () => zoom.button.focus());
  details.addEventListener("toggle", update);
  whenResized(details, update);
  timelines.set(details.id, {
    mark(listed) {
      mistakes = listed;
      if (zoom?.button?.isConnected === false) zoom = { moment: zoom.moment }; // its list has changed
      update();
    },
    leadFrom(button) {
      for (let around = details; around; around = around.parentElement.closest("details")) around.open = true;
      const words = button.closest("li")?.querySelector("p").innerText;
      zoomTo({ moment: JSON.parse(button.dataset.span), words, button });
      find("summary").focus({ preventScroll: true });
      details.scrollIntoView();
    },
  });
}

document.querySelectorAll(".run").forEach(setUpTimeline);
document.addEventListener("click", ({ target }) => {
  if (target.dataset.run) timelines.get(`run-${target.dataset.run}`).leadFrom(target);
});
