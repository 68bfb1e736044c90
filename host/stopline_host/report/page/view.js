// One confusion matrix with its slider. The figures for every threshold come ready-made.

const LISTED_MISTAKES = 40; // of each kind
const whole = (number) => number.toLocaleString("en");

function drawMarks(svg, marks, place) {
  // Mistakes go on top, and misses above those.
  for (const outcome of ["tn", "tp", "fp", "fn"]) {
    for (const mark of marks.filter((each) => each.outcome === outcome)) {
      const [cx, cy] = place(mark);
      const guessed = mark.extrapolated ? "guessed" : "";
      if (outcome === "fn") ring(svg, cx, cy, guessed);
      else if (outcome === "fp") {
        draw(svg, "path", { d: `M${cx - 4} ${cy - 4}l8 8m0 -8l-8 8`, class: `alarm ${guessed}` });
      } else draw(svg, "circle", { cx, cy, r: 2.5, class: mark.needed ? "needed" : "spare" });
    }
  }
}

function drawStrip(svg, marks, threshold) {
  const { width } = svg.getBoundingClientRect();
  // The slider's thumb runs from 0.01 to 0.99, and stops half its width short of each end.
  const x = scale([0, 1], [8, width - 8]);
  svg.replaceChildren();
  if (threshold !== null) {
    draw(svg, "path", { d: `M${x(threshold)} 0H${width}V152H${x(threshold)}`, class: "zone" });
    draw(svg, "path", { d: `M${x(threshold)} 0V152`, class: "line" });
  }
  draw(svg, "path", { d: `M0 76H${width}M0 152H${width}`, class: "grid" });
  // The golden ratio scatters neighbours over the height of their lane.
  drawMarks(svg, marks, (m) => [x(m.score), (m.needed ? 26 : 102) + ((m.id * 0.618) % 1) * 42]);
  draw(svg, "text", { x: 2, y: 14, class: "strong" }, "Stop needed");
  draw(svg, "text", { x: 2, y: 91, class: "strong" }, "No stop needed");
  draw(svg, "text", { x: 2, y: 167 }, "0: says go");
  draw(svg, "text", { x: width - 2, y: 167, "text-anchor": "end" }, "says stop: 1");
}

function drawCurve(svg, scores, now) {
  const defined = scores.filter((score) => score.tp + score.fp && score.tp + score.fn);
  const from = (key) => [Math.max(0, Math.min(0.8, ...defined.map((s) => s[key] - 0.05))), 1.01];
  const { x, y } = axes(svg, from("recall"), from("precision"), "Recall", "Precision");
  const through = (some) => polyline(some.map((score) => [x(score.recall), y(score.precision)]));
  draw(svg, "path", { d: through(defined), class: "dashed" });
  draw(svg, "path", { d: through(defined.filter((score) => !score.extrapolated)), class: "line" });
  if (defined.includes(now)) {
    draw(svg, "path", { d: `M${x(now.recall)} ${y(now.precision) - 7}l7 7l-7 7l-7 -7z`, class: "here" });
  }
}

function drawPlane(svg, marks, everyMark, line, rule) {
  const speeds = extent(everyMark.map((mark) => mark.closing), [0, 0.5]);
  const distances = extent(everyMark.map((mark) => mark.distance), [0, 2 * rule[0]]);
  const { x, y, plot, bottom } = axes(svg, speeds, distances, "Closing speed (m/s)", "Distance (m)");
  const across = ([metres, seconds]) => polyline(speeds.map((v) => [x(v), y(metres + seconds * v)]));
  draw(plot, "path", { d: `${across(line)}V${bottom}H${x(speeds[0])}`, class: "zone" });
  const placed = marks.filter((mark) => mark.distance !== null && mark.closing !== null);
  drawMarks(svg, placed, (m) => [x(clamp(m.closing, speeds)), y(clamp(m.distance, distances))]);
  svg.append(plot);
  draw(plot, "path", { d: across(rule), class: "dashed" });
  draw(plot, "path", { d: across(line), class: "line" });
}

function listMistakes(details, marks, names, now) {
  const worst = (outcome, order) =>
    marks.filter((mark) => mark.outcome === outcome)
      .sort((a, b) => order * (a.score - b.score))
      .slice(0, LISTED_MISTAKES);
  const listed = [...worst("fn", 1), ...worst("fp", -1)];
  const total = now.fn + now.fp;
  details.hidden = !total;
  details.querySelector("summary").textContent =
    `Misses and false alarms (${listed.length < total ? `worst ${listed.length} of ` : ""}${whole(total)})`;
  const body = details.querySelector("tbody");
  body.replaceChildren();
  const fixed = (value, places) => value?.toFixed(places) ?? "–";
  for (const mark of listed) {
    const row = body.insertRow();
    const kind = [mark.needed ? "miss" : "false alarm", mark.cause, mark.extrapolated && "extrapolated"];
    for (const text of [
      kind.filter(Boolean).join(", "),
      `${names[mark.source]}, ${mark.time === null ? `line ${mark.row}` : `${mark.time}\u00a0s`}`,
      fixed(mark.distance, 2),
      fixed(mark.closing, 2),
      fixed(mark.probability, 3),
    ]) row.insertCell().textContent = text;
  }
}

function showScores(section, now) {
  for (const cell of section.querySelectorAll("[data-count]")) {
    cell.textContent = whole(now[cell.dataset.count]);
  }
  const [low, high] = now.interval.map((bound) => bound.toFixed(3));
  const remarks = {
    recall: now.tp + now.fn
      ? `95% interval ${low} to ${high}`
      : "not a result: no stop was needed",
    precision: now.tp + now.fp ? "the share of stops that were needed" : "not a result: it never said stop",
    accuracy: `a robot that never stops scores ${now.baseline.toFixed(3)}`,
  };
  for (const [key, remark] of Object.entries(remarks)) {
    section.querySelector(`[data-measure=${key}]`).textContent = now[key].toFixed(3);
    section.querySelector(`[data-remark=${key}]`).textContent = remark;
  }
  section.querySelector(".extrapolated").textContent = now.extrapolated
    ? `Extrapolated: ${whole(now.extrapolated)} of these outcomes lie beyond a recorded brake. ` +
      "They are estimates, not observations; such mistakes are drawn dashed."
    : "";
}

function setUpView(section) {
  const data = dataOf(section);
  const find = (selector) => section.querySelector(selector);
  const slider = find(".slider input");

  function update() {
    const at = slider.valueAsNumber;
    const threshold = data.thresholds[at];
    const part = find(".parts :checked").value;
    const now = data.parts[part][at];
    const marks = data.marks
      .map((mark, id) => {
        const stopped = at === data.evaluated ? mark.stopped : mark.score >= threshold;
        const outcome = (stopped === mark.needed ? "t" : "f") + (stopped ? "p" : "n");
        return { ...mark, id, outcome, extrapolated: mark.extrapolatedAbove < threshold };
      })
      .filter((mark) => part === "all" || mark.test === (part === "test"));
    const total = now.tp + now.fp + now.fn + now.tn;

    find(".threshold").value = slider.ariaValueText =
      threshold === null ? "as evaluated" : String(+threshold.toPrecision(4));
    find(".shown").textContent = marks.length < total
      ? `${whole(marks.length)} of ${whole(total)} drawn, the worst included; the matrix counts all`
      : "";
    showScores(section, now);
    listMistakes(find(".mistakes"), marks, data.names, now);
    drawStrip(find(".strip"), marks, threshold);
    if (data.thresholds.length > 1) drawCurve(find(".curve"), data.parts[part], now);
    if (data.lines.length) {
      const [metres, seconds] = data.lines[at].map((value) => value.toFixed(3));
      find(".equation").textContent = `━ stops below ${metres} m + ${seconds} s × speed`;
      drawPlane(find(".plane"), marks, data.marks, data.lines[at], data.rule);
    }
  }

  function moveTo(at, explanation = "") {
    slider.value = at;
    find(".choice").textContent = explanation;
    update();
  }

  slider.addEventListener("input", () => moveTo(slider.value));
  find(".parts").addEventListener("change", update);
  find(".reset")?.addEventListener("click", () => moveTo(data.evaluated));
  find(".safest")?.addEventListener("click", () =>
    moveTo(data.safest === null ? slider.value : data.thresholds.indexOf(data.safest), data.whySafest));
  whenResized(section, update);
}

document.querySelectorAll(".view").forEach(setUpView);
