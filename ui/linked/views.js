// The linked views. The server sends what every stop of the threshold gives, so dragging redraws here, with no round
// trip, and the server is told once the threshold is let go. This follows panels.js, in one module.

const KEY_STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10 };
const CONFIRM_AFTER_MS = 350;
const TREMOR_PX = 3; // a press that moves no further than this leaves the threshold as it is
const IN_USE = -1; // the stop at which each model has the threshold that the server confirmed
const MOST_WITH_SHARES = 3;

function matrix(parent, view, model) {
  const { classes, totals, counts, clickable } = view.data.matrices;
  const table = element("table", parent, "", `classes-${Math.min(classes.length, 6)}`);
  table.style.setProperty("--model", model.colour);
  const name = element("button", element("caption", table), "", "model");
  element("b", name, model.name);
  element("small", name, ` ${model.auc}`);
  const threshold = element("small", name, "", "own");
  name.title = "Bring this model forward";
  name.onclick = () => view.bringForward(model.key);
  const label = (row, { label, glyph, colour }, scope) => {
    const cell = Object.assign(element("th", row), { scope, title: label });
    if (glyph) element("span", cell, `${glyph} `).style.color = colour;
    element("span", cell, label, glyph && scope === "col" ? "unseen" : "");
  };
  const head = element("tr", table);
  element("td", head);
  for (const each of classes) label(head, each, "col");
  const cells = classes.flatMap((truth, place) => {
    const row = element("tr", table);
    label(row, truth, "row");
    return classes.map((predicted) => {
      const button = element("button", element("td", row), "", "cell");
      button.disabled = !clickable;
      button.onclick = () => view.send("cell", { model: model.key, truth: truth.number, predicted: predicted.number });
      const words = `of '${truth.label}' predicted as '${predicted.label}'${clickable ? ". Click to list them" : ""}`;
      return { button, words, total: totals[place], count: element("span", button, "", "count"), share: element("small", button) };
    });
  });
  return (stop) => {
    name.setAttribute("aria-pressed", model.key === view.front);
    threshold.textContent = stop === IN_USE && model.threshold ? `Threshold ${model.threshold}` : "";
    counts[model.key].at(stop).forEach((rows, place) => {
      const { button, words, total, count, share } = cells[place];
      const part = (100 * rows) / (total || 1);
      const percent = `${part.toFixed(part % 100 ? 1 : 0)}%`;
      count.textContent = rows.toLocaleString("en-US");
      share.textContent = total && classes.length <= MOST_WITH_SHARES ? percent : "";
      button.title = `${count.textContent} (${percent}) ${words}`;
      button.style.setProperty("--share", `${6 + 0.4 * part}%`);
    });
  };
}

// The charts are kept from one answer to the next, since one that was replaced would lose the pointer that drags it.
function figure(view, panel, place) {
  const holder = view.root.querySelector(".panels");
  const made = holder.children[place] ?? element("figure", holder);
  const caption = made.querySelector("figcaption") ?? element("figcaption", made);
  const svg = made.querySelector("svg") ?? shape("svg", made, { role: "img" });
  caption.replaceChildren();
  const title = element("div", caption, "", "title");
  element("strong", title, panel.title);
  if (panel.aside) element("small", title, ` ${panel.aside}`).title = panel.aside;
  const key = element("div", caption, "", "key");
  for (const [glyph, colour, label] of panel.key) {
    const item = element("span", key);
    Object.assign(element("b", item, glyph), { ariaHidden: true }).style.color = colour;
    item.append(` ${label}`);
  }
  if (panel.message) element("p", caption, panel.message);
  key.title = [...key.children].map((item) => item.textContent).join("   ");
  svg.style.display = panel.message ? "none" : "";
  if (panel.message) return () => {};

  const { move, stopAt } = drawPanel(svg, panel, new Map(view.data.models.map((model) => [model.key, model])), view.front);
  svg.setAttribute("aria-label", panel.alt);
  svg.classList.toggle("draggable", Boolean(stopAt));
  svg.onpointerdown = (event) => {
    if (!stopAt || event.button) return;
    view.pressed = [event.clientX, event.clientY];
    svg.setPointerCapture(event.pointerId);
  };
  svg.onpointermove = (event) => {
    if (!view.pressed) return;
    const [across, up] = [event.clientX - view.pressed[0], event.clientY - view.pressed[1]];
    const moved = event.pointerType === "touch" ? Math.abs(across) - Math.abs(up) : Math.hypot(across, up); // or it scrolls
    if (view.dragging || moved > TREMOR_PX) view.move(stopAt(event), true);
  };
  svg.onpointerup = svg.onpointercancel = () => {
    if (view.dragging) view.confirm();
    view.pressed = view.dragging = undefined;
  };
  return move;
}

function layOut(view) {
  const { data, root } = view;
  const [panels, matrices] = [root.querySelector(".panels"), root.querySelector(".matrices")];
  while (panels.children.length > data.panels.length) panels.lastChild.remove();
  while (panels.children.length < data.panels.length) element("figure", panels);
  const focused = [...matrices.querySelectorAll("button")].indexOf(root.getRootNode().activeElement);
  matrices.replaceChildren();
  root.querySelector(".reading").textContent = ["rows true, columns predicted", data.matrices.aside].filter(Boolean).join("; ");
  Object.assign(root.querySelector(".measured"), { textContent: data.measured.split(" (")[0], title: data.measured });
  view.parts = [...data.models.map((model) => matrix(matrices, view, model)), ...data.panels.map((panel, place) => figure(view, panel, place))];
  matrices.querySelectorAll("button")[focused]?.focus({ preventScroll: true });
  draw(view);
}

function draw({ data, stop, root, parts, front }) {
  for (const move of parts) move(stop);
  root.querySelector(".slider").hidden = !data.slider;
  if (!data.slider) return;
  const { words, sentences, label, short } = data.slider;
  root.querySelector("label").textContent = sentences ? label : short;
  root.querySelector("output").textContent = words.at(stop);
  root.querySelector("input").setAttribute("aria-label", `${short}. ${label}`);
  root.querySelector("input").setAttribute("aria-valuetext", words.at(stop));
  const [headline, detail] = document.querySelectorAll(".ff-answer strong, .ff-answer p + p");
  if (stop !== IN_USE && sentences && detail && front === data.front) {
    const box = headline.closest(".ff-answer");
    box.style.minHeight = `${box.offsetHeight}px`; // or a shorter sentence would pull the slider from under the finger
    [headline.textContent, detail.textContent] = [sentences[stop], data.measured];
  }
}

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".ff-overview");
  const view = (root.view ??= { root, stop: IN_USE });
  const [slider, stops] = [root.querySelector("input"), data.slider?.stops ?? []];
  const nearest = (value) => stops.reduce((best, at, place) => (Math.abs(at - value) < Math.abs(stops[best] - value) ? place : best), 0);
  // The confirmed threshold is one of the stops, so their numbers can shift from one answer to the next.
  if (view.stop !== IN_USE) view.stop = data.slider ? nearest(view.data.slider.stops[view.stop]) : IN_USE;
  if (data.front !== view.data?.front || !data.models.some((model) => model.key === view.front)) view.front = data.front;
  Object.assign(view, { data, send: setTriggerValue });

  view.bringForward = (model) => {
    view.front = model;
    layOut(view);
    view.send("model", model);
  };
  view.confirm = () => {
    [view.moving, view.sent] = [false, view.data.slider.stops[view.stop]];
    view.send("threshold", view.sent);
  };
  view.move = (stop, dragging) => {
    clearTimeout(view.timer);
    Object.assign(view, { stop, dragging, moving: true });
    if (dragging) slider.value = stops[stop];
    draw(view);
  };
  slider.oninput = () => {
    const { threshold } = data.slider;
    const near = Math.abs(slider.value - threshold) * slider.offsetWidth <= TREMOR_PX;
    if (near && view.stop === IN_USE) slider.value = threshold;
    else view.move(nearest(near ? threshold : Number(slider.value)));
  };
  slider.onchange = slider.onpointerup = () => view.moving && view.confirm();
  slider.onkeydown = (event) => {
    if (!(event.key in KEY_STEPS)) return;
    event.preventDefault();
    const from = view.stop === IN_USE ? nearest(data.slider.threshold) : view.stop;
    view.move(Math.min(Math.max(from + KEY_STEPS[event.key], 0), stops.length - 1));
    slider.value = stops[view.stop];
    view.timer = setTimeout(() => view.confirm(), CONFIRM_AFTER_MS);
  };

  // An answer to an earlier move must not pull the threshold back from where the visitor has since taken it.
  if (view.sent === data.received) view.sent = undefined;
  if (data.slider && !view.moving && view.sent === undefined) [view.stop, slider.value] = [IN_USE, data.slider.threshold];
  layOut(view);

  view.sizes?.disconnect();
  let size = `${root.offsetWidth} ${root.offsetHeight}`;
  view.sizes = new ResizeObserver(() => size !== (size = `${root.offsetWidth} ${root.offsetHeight}`) && layOut(view));
  view.sizes.observe(root);
}
