// One chart of engine/present/linked/panels.py, as SVG. Users' text arrives as data, and is only ever set as text.

const DASHES = { solid: "", dash: "7 4", dot: "1.5 4", dashdot: "8 3 1.5 3", longdashdot: "12 3 1.5 3" };
const CORNERS = { "triangle-up": [3, 0], square: [4, 0.5], diamond: [4, 0], "triangle-down": [3, 0.5], pentagon: [5, 0], star: [6, 0] };
const LETTER_PX = 6.6;
const MOST_LETTERS = 13;

function element(tag, parent, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function shape(tag, parent, attributes = {}, text = "") {
  const made = parent.appendChild(document.createElementNS("http://www.w3.org/2000/svg", tag));
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

function shortened(text, most) {
  const width = (part) => [...part].reduce((sum, letter) => sum + (letter > "\u1100" && letter !== "−" ? 1.8 : 1), 0);
  let letters = [...text];
  while (letters.length > 1 && width(letters) > most) letters = letters.slice(0, -1);
  return { text: letters.join("") + (letters.length < [...text].length ? "…" : ""), px: (width(letters) + 1) * LETTER_PX };
}

// Where a field exceeds `cut`, cell by cell (marching squares): the polygons, and the edges that the boundary makes.
function trace({ x, y, log_odds: z }, cut) {
  const [rings, borders] = [[], []];
  for (let row = 1; row < y.length; row++) {
    for (let column = 1; column < x.length; column++) {
      const corners = [[row - 1, column - 1], [row - 1, column], [row, column], [row, column - 1]];
      const [ring, crossings] = [[], []];
      corners.forEach(([i, j], corner) => {
        const [k, l] = corners[(corner + 1) % 4];
        if (z[i][j] > cut) ring.push([x[j], y[i]]);
        if (z[i][j] > cut === z[k][l] > cut) return;
        const share = (cut - z[i][j]) / (z[k][l] - z[i][j]);
        const crossing = [x[j] + share * (x[l] - x[j]), y[i] + share * (y[k] - y[i])];
        ring.push(crossing);
        crossings.push(crossing);
      });
      if (ring.length) rings.push(ring);
      while (crossings.length) borders.push(crossings.splice(0, 2));
    }
  }
  return { rings, borders };
}

function drawAxes(svg, panel, box) {
  const label = (text, attributes, most) => shape("title", shape("text", svg, attributes, shortened(text, most).text), {}, text);
  const widest = Math.max(0, ...panel.x.ticks.map(([, text]) => text.length * LETTER_PX + 6));
  const every = Math.ceil((widest * (panel.x.ticks.length - 1)) / box.width) || 1;
  panel.x.ticks.forEach(([at, text], place) => {
    shape("path", svg, { class: "grid", d: `M${box.x(at)},${box.y(0)}V${box.y(1)}` });
    const x = Math.min(box.x(at), box.x(1) + box.right - (text.length * LETTER_PX) / 2);
    if (place % every === 0) shape("text", svg, { x, y: box.y(0) + 15, "text-anchor": "middle" }, text);
  });
  for (const [at, text] of panel.y.ticks) {
    shape("path", svg, { class: "grid", d: `M${box.x(0)},${box.y(at)}H${box.x(1)}` });
    label(text, { x: box.x(0) - 5, y: box.y(at) + 4, "text-anchor": "end" }, MOST_LETTERS);
  }
  label(panel.x.title, { class: "across", x: box.x(0.5), y: box.y(0) + 32, "text-anchor": "middle" }, box.width / LETTER_PX);
  label(panel.y.title, { class: "up", transform: `translate(11,${box.y(0.5)}) rotate(-90)`, "text-anchor": "middle" }, box.height / LETTER_PX);
}

function markers(mark, box, radius) {
  const [sides, turn] = CORNERS[mark.shape] ?? [8, 0];
  const angles = Array.from({ length: sides }, (_, corner) => (2 * Math.PI * (corner + turn)) / sides);
  const reach = radius * (sides < 5 ? 1.25 : 1);
  const outline = (x, y) => angles.map((angle) => [(x + reach * Math.sin(angle)).toFixed(1), (y - reach * Math.cos(angle)).toFixed(1)]);
  return mark.x.map((x, row) => `M${outline(box.x(x), box.y(mark.y[row])).join("L")}Z`).join("");
}

// Draws what never moves, and returns the function that puts the rest at a stop (-1 is the rule in use).
function drawMarks(svg, panel, box, models, front) {
  const plot = shape("svg", svg, { x: box.x(0), y: box.y(1), width: box.width, height: box.height, viewBox: `${box.x(0)} ${box.y(1)} ${box.width} ${box.height}` });
  const [under, behind, ahead] = [shape("g", plot), shape("g", plot, { class: "behind" }), shape("g", plot)];
  const [dotsBehind, dotsAhead] = [shape("g", svg, { class: "behind" }), shape("g", svg)];
  const path = (lines) => lines.map((line) => `M${line.map(([x, y]) => [box.x(x).toFixed(1), box.y(y).toFixed(1)]).join("L")}`).join("");
  const movers = [];
  for (const mark of panel.marks) {
    const [model, inFront] = [models.get(mark.model), mark.model === front];
    if (mark.shy && !inFront) continue;
    const layer = !model ? under : inFront ? ahead : behind;
    const colour = model?.colour ?? mark.colour;
    const stroke = { class: mark.kind, "data-model": mark.model ?? "", fill: "none", stroke: colour, "stroke-width": inFront ? 2.6 : 1.5 };
    const named = (drawn, more = "") => model && shape("title", drawn, {}, model.name + more);
    if (mark.kind === "line") {
      const dash = DASHES[mark.dash ?? (inFront ? "solid" : model.dash)];
      named(shape("path", layer, { ...stroke, "stroke-dasharray": dash, d: path([mark.x.map((x, place) => [x, mark.y[place]])]) }));
    } else if (mark.kind === "points") {
      const d = markers(mark, box, !model ? 2.3 : inFront ? 5.5 : 4);
      named(shape("path", layer, { class: "points", fill: colour, opacity: model ? 1 : 0.65, d }));
    } else if (mark.kind === "dot") {
      const rule = inFront && panel.drag === "across" && shape("path", under, { class: "rule" });
      const dot = shape("circle", inFront ? dotsAhead : dotsBehind, { class: "dot", "data-model": mark.model, fill: colour, r: inFront ? 6.5 : 4 });
      named(dot, ". Drag to move the threshold.");
      const label = inFront && mark.labels && shape("text", dotsAhead, { class: "value" });
      movers.push((stop) => {
        const [x, y] = [mark.x, mark.y].map((places) => Math.min(Math.max(places.at(stop), 0), 1));
        dot.setAttribute("transform", `translate(${box.x(x)},${box.y(y)})`);
        if (rule) rule.setAttribute("d", path([[[x, 0], [x, 1]]]));
        if (!label) return;
        label.textContent = mark.labels.at(stop);
        const left = mark.left ? x > 0.2 : x > 0.8;
        const clear = left !== Boolean(mark.left) && y < 0.8 ? 14 : 0; // of another label, which has this side by right
        label.setAttribute("text-anchor", left ? "end" : "start");
        label.setAttribute("transform", `translate(${box.x(x) + (left ? -9 : 9)},${box.y(y) + (y > 0.93 ? 16 : -7) - clear})`);
      });
    } else {
      const fill = inFront && shape("path", under, { fill: mark.colour, opacity: 0.13 });
      const border = shape("path", layer, { ...stroke, class: "boundary" });
      named(border);
      const level = inFront && panel.level && shape("path", under, { class: "rule" });
      movers.push((stop) => {
        const cut = model.cuts.at(stop);
        const { rings, borders } = mark.kind === "field" ? trace(mark, cut) : mark;
        border.setAttribute("d", path(borders));
        if (fill) fill.setAttribute("d", path(rings));
        const height = (1 / (1 + Math.exp(-cut)) + 0.02) / 1.04; // on an axis of shares
        if (level) level.setAttribute("d", path([[[0, height], [1, height]]]));
      });
    }
  }
  return (stop) => movers.forEach((move) => move(stop));
}

// Gives `move(stop)`, and `stopAt(event)`, the stop whose dot is nearest to the pointer.
function drawPanel(svg, panel, models, front) {
  const { width, height } = svg.getBoundingClientRect();
  const labels = Math.max(0, ...panel.y.ticks.map(([, text]) => shortened(text, MOST_LETTERS).px));
  const [left, right, top, bottom] = [labels + (panel.y.title ? 16 : 2), 10, 8, 38];
  const box = { width: Math.max(width - left - right, 1), height: Math.max(height - top - bottom, 1), right };
  box.x = (at) => left + at * box.width;
  box.y = (at) => top + (1 - at) * box.height;
  svg.replaceChildren();
  drawAxes(svg, panel, box);
  const handle = panel.marks.find((mark) => mark.kind === "dot" && mark.model === front);
  const stopAt = ({ clientX, clientY }) => {
    const corner = svg.getBoundingClientRect();
    const gaps = handle.x.slice(0, -1).map((x, stop) => {
      const up = panel.drag === "along" ? box.y(handle.y[stop]) - (clientY - corner.y) : 0;
      return Math.hypot(box.x(x) - (clientX - corner.x), up);
    });
    return gaps.indexOf(Math.min(...gaps));
  };
  return { move: drawMarks(svg, panel, box, models, front), stopAt: handle && stopAt };
}
