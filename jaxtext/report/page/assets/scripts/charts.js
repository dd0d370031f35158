// Small SVG charts. Each scales with its card, so that a narrow screen needs no other drawing.

const CHART = { width: 270, height: 150, top: 8, right: 12, bottom: 22 };

function extent(values) {
  const known = values.filter((value) => value != null);
  const [low, high] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 1];
  const pad = low < high ? 0 : Math.abs(low) / 10 || 1;
  return [low - pad, high + pad];
}

function scale([low, high], from, to) {
  return (value) => from + ((value - low) / (high - low)) * (to - from);
}

function ticks([low, high]) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / 4));
  const step = unit * [1, 2, 5, 10].find((factor) => (high - low) / (unit * factor) <= 4.5);
  const first = Math.ceil(low / step - 1e-9);
  const count = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length: count }, (_, i) => (first + i) * step + 0);
}

// Axes and a grid; draw(x, y) gives the marks, which are clipped to the frame. Probes are places
// along x, and describe(i) gives the words that show under the chart on hover, touch or focus.
function chart(label, axes, draw) {
  const { xs, ys, probes, describe, yText = (value) => number(value, 7) } = axes;
  const { width, height, top, right, bottom } = CHART;
  const left = 12 + 7 * Math.max(...ticks(ys).map((value) => yText(value).length));
  const [x, y] = [scale(xs, left, width - right), scale(ys, height - bottom, top + 4)];
  const yAxis = ticks(ys).map((value) => [
    s("line.grid", { x1: left, x2: width - right, y1: y(value), y2: y(value) }),
    s("text", { x: left - 8, y: y(value) + 3, "text-anchor": "end" }, yText(value)),
  ]);
  const xTicks = axes.xTicks ?? ticks(xs).map((value) => [value, number(value, 7)]);
  const xAxis = xTicks.map(([value, text]) => {
    const [at, half] = [x(value), 3.5 * text.length];
    const anchor = at + half > width ? "end" : at < half ? "start" : "middle";
    return s("text", { x: at, y: height - 5, "text-anchor": anchor }, text);
  });
  const size = { width: width - right - left + 12, height: height - bottom - top + 8 };
  const frame = { x: left - 6, y: top - 2, ...size };
  const marks = s("svg", { ...frame, viewBox: Object.values(frame).join(" ") }, draw(x, y));
  const view = { viewBox: `0 0 ${width} ${height}`, "aria-hidden": true };
  return probed(label, s("svg", view, yAxis, xAxis, marks), probes.map(x), describe);
}

function probed(label, drawing, probes, describe) {
  const cursor = s("line.cursor", { y1: CHART.top, y2: CHART.height - CHART.bottom });
  const readout = h("p.note.readout");
  const range = { role: "slider", "aria-valuemin": 0, "aria-valuemax": probes.length - 1 };
  const figure = h("div.chart", { tabindex: 0, "aria-label": label, ...range }, drawing, readout);
  let chosen;
  const choose = (place) => {
    chosen = place;
    fill(cursor, { x1: probes[place], x2: probes[place] });
    show(readout, describe(place));
    fill(figure, { "aria-valuenow": place, "aria-valuetext": readout.textContent });
  };
  const point = ({ clientX }) => {
    const box = drawing.getBoundingClientRect();
    const gaps = probes.map((at) => Math.abs(box.left + (at * box.width) / CHART.width - clientX));
    choose(gaps.indexOf(Math.min(...gaps)));
  };
  const keydown = (event) => choose(stepped(event, chosen, probes.length) ?? chosen);
  drawing.append(cursor);
  choose(probes.length - 1);
  return fill(figure, { pointermove: point, pointerdown: point, keydown });
}

function line(xs, ys, x, y, colour) {
  const points = xs.flatMap((at, i) => (ys[i] == null ? [] : [x(at), y(ys[i])]));
  // Repeating the last point makes a line of one point show as a dot.
  const text = [...points, ...points.slice(-2)].map((value) => value.toFixed(1)).join(" ");
  return s(`polyline.line.colour-${colour}`, { points: text });
}

function band(xs, lows, highs, x, y, colour) {
  const edge = (ys) =>
    xs.flatMap((at, i) => (ys[i] == null ? [] : `${x(at).toFixed(1)},${y(ys[i]).toFixed(1)}`));
  const corners = [...edge(lows), ...edge(highs).reverse()].join(" ");
  return s(`polygon.band.colour-${colour}`, { points: corners });
}
