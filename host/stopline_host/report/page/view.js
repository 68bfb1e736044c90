// One confusion matrix with its slider. The figures and sentences for every threshold come ready-made.

const whole = (number) => number.toLocaleString("en");

function drawMarks(svg, marks, place) {
  // Mistakes go on top, and misses above those.
  for (const outcome of ["tn", "tp", "fp", "fn"]) {
    for (const mark of marks.filter((each) => each.outcome === outcome)) {
      const [cx, cy] = place(mark);
      const guessed = mark.estimated ? "guessed" : "";
      if (outcome === "fn") ring(svg, cx, cy, guessed);
      else if (outcome === "fp") cross(svg, cx, cy, guessed);
      else draw(svg, "circle", { cx, cy, r: 2.5, class: mark.needed ? "needed" : "spare" });
    }
  }
}

function drawStrip(svg, marks, threshold) {
  const { width } = cleared(svg);
  const x = scale([0, 1], [8, width - 8]);
  if (threshold !== null) {
    draw(svg, "path", { d: `M${x(threshold)} 0H${width}V152H${x(threshold)}`, class: "zone" });
    draw(svg, "path", { d: `M${x(threshold)} 0V152`, class: "line" });
  }
  draw(svg, "path", { d: `M0 76H${width}M0 152H${width}`, class: "grid" });
  // The golden ratio scatters neighbours over the height of their lane.
  drawMarks(svg, marks, (m) => [x(m.score), (m.needed ? 26 : 102) + ((m.id * 0.618) % 1) * 42]);
  draw(svg, "text", { x: 2, y: 14, class: "strong" }, "Stop needed");
  draw(svg, "text", { x: 2, y: 91, class: "strong" }, "No stop needed");
  draw(svg, "text", { x: 2, y: 167 }, "0");
  draw(svg, "text", { x: width / 2, y: 167, "text-anchor": "middle" }, "Probability: it says stop in the shade");
  draw(svg, "text", { x: width - 2, y: 167, "text-anchor": "end" }, "1");
}

function drawCurve(svg, scores, now) {
  const defined = scores.filter((score) => score.tp + score.fp && score.tp + score.fn);
  const from = (key) => [Math.max(0, Math.min(0.8, ...defined.map((s) => s[key] - 0.05))), 1.01];
  const { x, y } = axes(svg, from("recall"), from("precision"), "Recall", "Precision");
  const through = (some) => polyline(some.map((score) => [x(score.recall), y(score.precision)]));
  draw(svg, "path", { d: through(defined), class: "dashed" });
  draw(svg, "path", { d: through(defined.filter((score) => !score.estimated)), class: "line" });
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

function listMistakes(section, mistakes, unlisted) {
  section.querySelector(".none").hidden = mistakes.length;
  section.querySelector(".some").hidden = !mistakes.length;
  showCount(section.querySelector(".unlisted"), unlisted);
  const make = (tag, properties) => Object.assign(document.createElement(tag), properties);
  section.querySelector("ul").replaceChildren(...mistakes.map(({ kind, place, words, run, span }) => {
    const [item, line] = [make("li"), make("p")];
    const [textContent, className] = kind === "miss" ? ["Miss:", "miss"] : ["False alarm:", "alarm"];
    line.append(make("b", { textContent, className }), ` ${place}: ${words}`);
    item.append(line);
    if (run !== null) {
      const button = item.appendChild(make("button", { textContent: "Show" }));
      Object.assign(button.dataset, { run, span: JSON.stringify(span) });
    }
    return item;
  }));
}

// A sentence about a number, which is left out when that is 0.
function showCount(sentence, number) {
  sentence.hidden = !number;
  sentence.querySelector("b").textContent = whole(number);
}

function showScores(section, now) {
  for (const cell of section.querySelectorAll("[data-count]")) {
    cell.textContent = whole(now[cell.dataset.count]);
  }
  const remarks = {
    recall: now.tp + now.fn
      ? `the share of needed stops that were made; ${now.interval}`
      : "not a result: no stop was needed",
    precision: now.tp + now.fp ? "the share of stops that were needed" : "not a result: it never said stop",
    accuracy: `a robot that never stops scores ${now.baseline.toFixed(3)}`,
  };
  for (const [key, remark] of Object.entries(remarks)) {
    section.querySelector(`[data-measure=${key}]`).textContent = now[key].toFixed(3);
    section.querySelector(`[data-remark=${key}]`).textContent = remark;
  }
  showCount(section.querySelector(".estimated"), now.estimated);
}

function setUpView(view) {
  const data = dataOf(view);
  const find = (selector) => view.querySelector(selector);
  const each = (selector, act) => view.querySelectorAll(selector).forEach(act);
  const slider = find(".slider input");
  const form = find("form");
  const happened = find(".headline").textContent;
  const chosen = () => {
    const [at, part] = [slider.valueAsNumber, find(".parts :checked").value];
    return { at, part, threshold: data.thresholds[at], ...data.parts[part] };
  };

  function showFigures() {
    const { at, part, threshold, title, scores } = chosen();
    const now = scores[at];
    const moved = at !== data.evaluated || part !== data.split;
    const onPart = part === "all" ? "" : `On ${part.toUpperCase()}: `;
    find(".score").classList.toggle("moved", moved);
    find(".headline").textContent = moved ? onPart + now.headline : happened;
    find(".title").textContent = title;
    each(".if-moved", (element) => (element.hidden = !moved));
    slider.ariaValueText = String(threshold ?? "as recorded");
    each(".threshold", (element) => (element.textContent = slider.ariaValueText));
    const trusted = data.safest ?? data.thresholds[data.evaluated];
    each(".later", (warning) => (warning.hidden = threshold <= trusted));
    showScores(view, now);

    const mistakes = Object.entries(now.mistakes)
      .flatMap(([kind, numbers]) => numbers.map((number) => ({ kind, ...data.episodes[number] })));
    listMistakes(find(".mistakes"), mistakes, now.unlisted);
    each(".run", ({ id }) => timelines.get(id).mark(mistakes.filter(({ run }) => `run-${run}` === id)));
  }

  function drawCharts() {
    if (isFolded(view)) return;
    const { at, part, threshold, scores } = chosen();
    const now = scores[at];
    const marks = data.marks
      .map((mark, id) => {
        const stopped = at === data.evaluated ? mark.stopped : mark.score >= threshold;
        const outcome = (stopped === mark.needed ? "t" : "f") + (stopped ? "p" : "n");
        return { ...mark, id, outcome, estimated: mark.estimatedAbove < threshold };
      })
      .filter((mark) => part === "all" || mark.test === (part === "test"));
    const total = now.tp + now.fp + now.fn + now.tn;
    find(".shown").textContent = marks.length < total
      ? `${whole(marks.length)} of ${whole(total)} drawn, the worst included; the matrix counts all`
      : "";
    drawStrip(find(".strip"), marks, threshold);
    if (data.thresholds.length > 1) drawCurve(find(".curve"), scores, now);
    if (data.lines.length) {
      const [metres, seconds] = data.lines[at].map((value) => value.toFixed(3));
      find(".equation").textContent = `━ stops below ${metres} m + ${seconds} s × speed`;
      drawPlane(find(".plane"), marks, data.marks, data.lines[at], data.rule);
    }
  }

  // The words above `control` change in length, and it must stay under the reader's finger.
  function moveTo(at, control, explained = false) {
    const top = () => control.getBoundingClientRect().top;
    const before = top();
    slider.value = at;
    find(".choice").hidden = !explained;
    showFigures();
    drawCharts();
    scrollBy(0, top() - before);
  }

  slider.addEventListener("input", () => moveTo(slider.value, slider));
  form.addEventListener("change", () => moveTo(slider.value, form, !find(".choice").hidden));
  find(".reset").addEventListener("click", () => {
    form.reset();
    moveTo(data.evaluated, form);
  });
  find(".safest").addEventListener("click", () =>
    moveTo(data.safest === null ? slider.value : data.thresholds.indexOf(data.safest), form, true));
  view.closest("details")?.addEventListener("toggle", redrawAll);
  whenResized(view, drawCharts);
  showFigures();
}

document.querySelectorAll(".view").forEach(setUpView);
