// Axes and marks in SVG. Charts are drawn at their size on screen, so that text stays legible.

function draw(parent, tag, attributes, text = "") {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

function scale([low, high], [from, to]) {
  return (value) => from + ((value - low) / (high - low)) * (to - from);
}

function ticks([low, high], most) {
  const rough = (high - low) / most;
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].map((n) => n * power).find((size) => size >= rough);
  const values = [];
  for (let n = Math.ceil(low / step); n * step <= high + 1e-9; n++) {
    values.push(+(n * step).toPrecision(12));
  }
  return values;
}

// A range for an axis that a few wild values do not stretch.
function extent(values, [low, high]) {
  const sorted = Float64Array.from(values.filter((value) => value !== null)).sort();
  if (!sorted.length) return [low, high];
  const outliers = Math.floor(sorted.length / 200);
  return [Math.min(low, sorted[outliers] * 1.1), Math.max(high, sorted.at(-1 - outliers) * 1.1)];
}

// Empties `svg`, and gives its size. If that changes before it is drawn again, it is scaled.
function cleared(svg) {
  const { width, height } = svg.getBoundingClientRect();
  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  return { width, height };
}

// Clears `svg` and draws axes. What goes into `plot` is clipped to them.
function axes(svg, xRange, yRange, xTitle, yTitle) {
  const { width, height } = cleared(svg);
  const [left, right, top, bottom] = [36, width - 10, 24, height - (xTitle ? 36 : 8)];
  const x = scale(xRange, [left, right]);
  const y = scale(yRange, [bottom, top]);
  for (const value of ticks(xRange, width / 70)) {
    draw(svg, "path", { d: `M${x(value)} ${top}V${bottom}`, class: "grid" });
    if (xTitle) draw(svg, "text", { x: x(value), y: bottom + 15, "text-anchor": "middle" }, value);
  }
  for (const value of ticks(yRange, (bottom - top) / 24)) {
    draw(svg, "path", { d: `M${left} ${y(value)}H${right}`, class: "grid" });
    draw(svg, "text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, value);
  }
  draw(svg, "text", { x: right, y: height - 4, "text-anchor": "end" }, xTitle);
  draw(svg, "text", { x: 0, y: 12 }, yTitle);
  const box = { x: left, y: top, width: right - left, height: bottom - top };
  const plot = draw(svg, "svg", { ...box, viewBox: Object.values(box).join(" ") });
  return { x, y, plot, left, right, top, bottom };
}

function polyline(points) {
  return points.length ? `M${points.join("L")}` : "";
}

function clamp(value, [low, high]) {
  return Math.min(high, Math.max(low, value));
}

function ring(parent, cx, cy, style = "") {
  draw(parent, "circle", { cx, cy, r: 7, class: `miss ring ${style}` });
  draw(parent, "circle", { cx, cy, r: 2.5, class: "miss needed" });
}

function cross(parent, cx, cy, style = "") {
  draw(parent, "path", { d: `M${cx - 4} ${cy - 4}l8 8m0 -8l-8 8`, class: `alarm cross ${style}` });
}

const isFolded = (element) => element.closest("details:not([open])");
const redraws = [];
const redrawAll = () => redraws.forEach((redraw) => redraw());

// Calls `redraw` whenever `element` is on screen at a new width.
function whenResized(element, redraw) {
  redraws.push(redraw);
  let drawnAt = 0;
  new ResizeObserver(() => {
    const { width } = element.getBoundingClientRect();
    if (width && width !== drawnAt) redraw();
    drawnAt = width;
  }).observe(element);
}

function dataOf(element) {
  return JSON.parse(element.querySelector("script").textContent);
}
