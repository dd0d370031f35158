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

// Axes and a grid; draw(x, y) gives the marks, which are clipped to the frame. A probe is a place
// along x and the words for it, which show under the chart on hover, touch or focus.
function chart({ label, xs, ys, xTicks, yText = (value) => number(value, 7), probes }, draw) {
  const { width, height, top, right, bottom } = CHART;
  const left = 12 + 7 * Math.max(...ticks(ys).map((value) => yText(value).length));
  const [x, y] = [scale(xs, left, width - right), scale(ys, height - bottom, top + 4)];
  const frame = [left - 6, top - 2, width - right - left + 12, height - bottom - top + 8];
  const [frameX, frameY, frameWidth, frameHeight] = frame;
  const anchor = (value, text) =>
    x(value) + 3.5 * text.length > width
      ? "end"
      : x(value) < 3.5 * text.length
        ? "start"
        : "middle";
  const cursor = s("line", { y1: top, y2: height - bottom, class: "cursor" });
  const drawing = s(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, "aria-hidden": true },
    ticks(ys).map((value) => [
      s("line", { x1: left, x2: width - right, y1: y(value), y2: y(value), class: "grid" }),
      s("text", { x: left - 8, y: y(value) + 3, "text-anchor": "end" }, yText(value)),
    ]),
    (xTicks ?? ticks(xs).map((value) => [value, number(value, 7)])).map(([value, text]) =>
      s("text", { x: x(value), y: height - 5, "text-anchor": anchor(value, text) }, text),
    ),
    s(
      "svg",
      { x: frameX, y: frameY, width: frameWidth, height: frameHeight, viewBox: frame.join(" ") },
      draw(x, y),
    ),
    cursor,
  );
  return probed(
    label,
    drawing,
    cursor,
    probes.map(([at, text]) => [x(at), text]),
  );
}

function probed(label, drawing, cursor, probes) {
  const readout = h("p", { class: "note readout" });
  const figure = h("div", { class: "chart", tabindex: 0, role: "slider", "aria-label": label });
  let chosen;
  const choose = (place) => {
    const [at, text] = probes[(chosen = place)];
    fill(cursor, { x1: at, x2: at });
    fill(figure, { "aria-valuenow": place, "aria-valuetext": show(readout, text()).textContent });
  };
  const point = ({ clientX }) => {
    const box = drawing.getBoundingClientRect();
    const gaps = probes.map(([at]) =>
      Math.abs(box.left + (at * box.width) / CHART.width - clientX),
    );
    choose(gaps.indexOf(Math.min(...gaps)));
  };
  choose(probes.length - 1);
  const keydown = (event) => choose(stepped(event, chosen, probes.length) ?? chosen);
  const range = { "aria-valuemin": 0, "aria-valuemax": probes.length - 1 };
  return fill(figure, { ...range, pointermove: point, pointerdown: point, keydown }, [
    drawing,
    readout,
  ]);
}

function line(xs, ys, x, y, colour) {
  const points = xs.flatMap((at, i) => (ys[i] == null ? [] : [x(at), y(ys[i])]));
  // Repeating the last point makes a line of one point show as a dot.
  const text = [...points, ...points.slice(-2)].map((value) => value.toFixed(1)).join(" ");
  return s("polyline", { points: text, class: `line colour-${colour}` });
}
