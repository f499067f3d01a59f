// The threshold slider. The server sends what every stop gives, so dragging redraws here, with no round trip.
// Users' text arrives as data, and is only ever set as text.

const KEY_STEPS = { ArrowLeft: -1, ArrowDown: -1, ArrowRight: 1, ArrowUp: 1, PageDown: -10, PageUp: 10 };
const CONFIRM_AFTER_MS = 350;
const TREMOR_PX = 3; // a press that moves the thumb no further than this leaves the threshold as it is

function element(tag, parent, text = "", className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { textContent: text, className }));
}

function matrix(parent, model, data, openCell) {
  const table = element("table", parent);
  table.style.setProperty("--model", model.colour);
  const caption = element("caption", table, model.name);
  const threshold = element("small", caption);
  const head = element("tr", table);
  element("td", head);
  for (const label of data.labels) element("small", element("th", head), "predicted").after(label);
  const cells = data.labels.flatMap((label, truth) => {
    const row = element("tr", table);
    element("small", element("th", row), "true").after(label);
    return data.labels.map((_, predicted) => {
      const button = element("button", element("td", row));
      button.disabled = !data.clickable;
      button.title = data.clickable ? "List these rows" : "";
      button.onclick = () => openCell({ model: model.key, truth, predicted });
      return button;
    });
  });
  return (counts, words) => {
    threshold.textContent = ` at ${words}`;
    cells.forEach((cell, place) => {
      const ofClass = counts[place & 2] + counts[place | 1];
      cell.textContent = counts[place].toLocaleString("en-US");
      cell.style.setProperty("--share", `${7 + (58 * counts[place]) / (ofClass || 1)}%`);
    });
  };
}

// A marker is a Plotly trace whose `meta` names its model and the series that give its x and y.
function moveMarkers(view) {
  for (const chart of document.querySelectorAll(".js-plotly-plot")) {
    const area = chart.querySelector(".nsewdrag");
    for (const drawn of chart.querySelectorAll(".trace.scatter")) {
      const { meta, x, y } = drawn.__data__[0].trace;
      const series = view.data.models.find((model) => model.key === meta?.model)?.series;
      if (!series) continue;
      const shift = (name, from, { range }, size) => {
        if (view.stop === null || !name) return 0;
        const to = Math.min(Math.max(series[name][view.stop], range[0]), range[1]);
        return ((to - from) * Number(area.getAttribute(size))) / (range[1] - range[0]);
      };
      const [across, up] = [shift(meta.x, x[0], chart.layout.xaxis, "width"), shift(meta.y, y[0], chart.layout.yaxis, "height")];
      drawn.setAttribute("transform", `translate(${across},${-up})`);
    }
    if (chart.on && !chart.redrawMarkers) chart.on("plotly_afterplot", () => chart.redrawMarkers());
    chart.redrawMarkers = () => view.root.isConnected && moveMarkers(view);
  }
}

// With no `stop`, each model stands at the threshold that the server confirmed.
function draw(view) {
  const { data, stop, root } = view;
  const words = stop === null ? data.words : data.stops.words[stop];
  root.querySelector("output").textContent = words;
  root.querySelector("input").setAttribute("aria-valuetext", words);
  data.models.forEach((model, place) => {
    if (stop === null) return view.matrices[place](model.counts, model.words);
    const [caught, alarms] = [model.series.caught[stop], model.series.alarms[stop]];
    const [negatives, positives] = [model.counts[0] + model.counts[1], model.counts[2] + model.counts[3]];
    view.matrices[place]([negatives - alarms, alarms, positives - caught, caught], words);
  });
  const [headline, detail] = document.querySelectorAll(".ff-answer strong, .ff-answer p + p");
  if (stop !== null && detail) {
    const box = headline.closest(".ff-answer");
    box.style.minHeight = `${box.offsetHeight}px`; // or a shorter sentence would pull the slider from under the finger
    [headline.textContent, detail.textContent] = [data.stops.headlines[stop], data.detail];
  }
  moveMarkers(view);
}

export default function ({ data, parentElement, setTriggerValue }) {
  const root = parentElement.querySelector(".threshold");
  const view = (root.view ??= { root, stop: null });
  const [slider, stops] = [root.querySelector("input"), data.stops.thresholds];
  const nearest = (value) => stops.reduce((best, at, place) => (Math.abs(at - value) < Math.abs(stops[best] - value) ? place : best), 0);
  // The confirmed threshold is one of the stops, so their numbers can shift from one answer to the next.
  if (view.stop !== null) view.stop = nearest(view.data.stops.thresholds[view.stop]);
  view.data = data;

  const confirm = () => {
    [view.moving, view.sent] = [false, view.data.stops.thresholds[view.stop]];
    setTriggerValue("threshold", view.sent);
  };
  const move = (stop) => {
    clearTimeout(view.timer);
    Object.assign(view, { stop, moving: true });
    draw(view);
  };
  slider.oninput = () => {
    const near = Math.abs(slider.value - data.threshold) * slider.offsetWidth <= TREMOR_PX;
    if (near && view.stop === null) slider.value = data.threshold;
    else move(nearest(near ? data.threshold : Number(slider.value)));
  };
  slider.onchange = slider.onpointerup = () => view.moving && confirm();
  slider.onkeydown = (event) => {
    if (!(event.key in KEY_STEPS)) return;
    event.preventDefault();
    move(Math.min(Math.max((view.stop ?? nearest(data.threshold)) + KEY_STEPS[event.key], 0), stops.length - 1));
    slider.value = stops[view.stop];
    view.timer = setTimeout(confirm, CONFIRM_AFTER_MS);
  };

  // An answer to an earlier move must not pull the thumb back from where the visitor has since taken it.
  if (view.sent === data.received) view.sent = undefined;
  if (!view.moving && view.sent === undefined) [view.stop, slider.value] = [null, data.threshold];
  root.querySelector("label").textContent = data.label;
  const matrices = root.querySelector(".matrices");
  matrices.replaceChildren();
  view.matrices = data.models.map((model) => matrix(matrices, model, data, (cell) => setTriggerValue("cell", cell)));
  draw(view);
}
