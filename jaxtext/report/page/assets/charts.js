// Small SVG charts. Each scales with its card, so that a narrow screen needs no other drawing.

const CHART = { width: 270, height: 150, top: 6, right: 8, bottom: 22 };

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

// Axes and a grid; draw(x, y) gives the marks, which are clipped to the frame.
function chart({ label, xs, ys, xTicks, yText = (value) => number(value, 7) }, draw) {
  const { width, height, top, right, bottom } = CHART;
  const left = 10 + 6 * Math.max(...ticks(ys).map((value) => yText(value).length));
  const [x, y] = [scale(xs, left, width - right), scale(ys, height - bottom, top + 4)];
  const frame = [left - 6, top - 2, width - right - left + 12, height - bottom - top + 8];
  const [frameX, frameY, frameWidth, frameHeight] = frame;
  const anchor = (value) => (x(value) > width - 25 ? "end" : x(value) < 35 ? "start" : "middle");
  return s(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, class: "chart", role: "img", "aria-label": label },
    ticks(ys).map((value) => [
      s("line", { x1: left, x2: width - right, y1: y(value), y2: y(value), class: "grid" }),
      s("text", { x: left - 8, y: y(value) + 3, "text-anchor": "end" }, yText(value)),
    ]),
    (xTicks ?? ticks(xs).map((value) => [value, number(value, 7)])).map(([value, text]) =>
      s("text", { x: x(value), y: height - 5, "text-anchor": anchor(value) }, text),
    ),
    s(
      "svg",
      { x: frameX, y: frameY, width: frameWidth, height: frameHeight, viewBox: frame.join(" ") },
      draw(x, y),
    ),
  );
}

function line(xs, ys, x, y, colour) {
  const points = xs.flatMap((at, i) => (ys[i] == null ? [] : [x(at), y(ys[i])]));
  // Repeating the last point makes a line of one point show as a dot.
  const text = [...points, ...points.slice(-2)].map((value) => value.toFixed(1)).join(" ");
  return s("polyline", { points: text, class: `line colour-${colour}` });
}

function trendChart({ times, periods }, { series, low, high, doubt }, colour = 1) {
  const marked = new Set([0, (times.length - 1) >> 1, times.length - 1]);
  const axes = {
    label: "Share over time",
    xs: extent(times),
    ys: [0, Math.max(...high) || 1],
    xTicks: [...marked].map((i) => [times[i], periods[i]]),
    yText: percent,
  };
  const drawing = chart(axes, (x, y) => {
    const edge = (values) => times.map((at, i) => `${x(at).toFixed(1)},${y(values[i]).toFixed(1)}`);
    const points = [...edge(low), ...edge(high).reverse()].join(" ");
    return [s("polygon", { points, class: `band colour-${colour}` }), line(times, series, x, y, colour)];
  });
  return [drawing, doubt !== "" && note(`Doubt: ${doubt}.`)];
}

function traceChart({ name, sweeps, lines }, burnIn) {
  // The climb from a random start would flatten all that follows it.
  const settled = lines.flatMap((values) => values.filter((_, i) => sweeps[i] >= burnIn / 2));
  const axes = { label: `Trace of ${name}`, xs: [0, sweeps.at(-1)], ys: extent(settled) };
  return chart(axes, (x, y) => [
    s("rect", { x: x(0), width: x(burnIn) - x(0), height: CHART.height, class: "burn-in" }),
    lines.map((values, chain) => line(sweeps, values, x, y, chain + 1)),
  ]);
}

function topicMap(entries, describe, choose) {
  return s(
    "svg",
    { viewBox: "-152 -152 304 304", class: "map", role: "img", "aria-label": "Topic map" },
    entries.map((entry) => {
      const [x, y, r] = entry.circle.map((value) => 150 * value);
      return s(
        "g",
        { "data-id": entry.id, class: "dot", click: () => choose(entry.id) },
        s("title", {}, describe(entry)),
        s("circle", { cx: x, cy: -y, r }),
        r > 5.5 && s("text", { x, y: -y, "font-size": Math.min(r, 12) }, String(entry.id)),
      );
    }),
  );
}
