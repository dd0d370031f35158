// A topic's share over time: its chart, its slope and its values.

function trendChart({ times, periods, periodSizes }, entry, colour = 1) {
  const { id, series, low, high, slope, doubt } = entry;
  const middle = periods[0].length < 8 ? [(times.length - 1) >> 1] : [];
  const value = (i) => () =>
    `${periods[i]}: ${percent(series[i])} (${percent(low[i])} to ${percent(high[i])}), ` +
    counted(periodSizes[i], "doc");
  const axes = {
    label: `Share of topic ${id} over time`,
    xs: extent(times),
    ys: [0, Math.max(...high) || 1],
    xTicks: [...new Set([0, ...middle, times.length - 1])].map((i) => [
      times[i],
      periods[i].split(" to ")[0],
    ]),
    yText: (share) => percent(share, 4),
    probes: times.map((at, i) => [at, value(i)]),
  };
  const drawing = chart(axes, (x, y) => {
    const edge = (values) => times.map((at, i) => `${x(at).toFixed(1)},${y(values[i]).toFixed(1)}`);
    const points = [...edge(low), ...edge(high).reverse()].join(" ");
    return [
      s("polygon", { points, class: `band colour-${colour}` }),
      line(times, series, x, y, colour),
    ];
  });
  return [drawing, h("p", { class: "slope" }, slope, doubt && ` Doubt: ${doubt}.`)];
}

function trendCard(section, entry) {
  const rows = section.periods.map((period, i) => [
    period,
    ...[entry.series, entry.low, entry.high].map((values) => [percent(values[i]), values[i]]),
    [number(section.periodSizes[i]), section.periodSizes[i]],
  ]);
  const header = ["period", "share", "low", "high", "documents"];
  const table = h("div", {}, dataTable(`topic-${entry.id}-over-time`, header, rows));
  const drawing = h("div", {}, trendChart(section, entry), glossary(["slope", "interval"]));
  return card("Share over time", h("div", { class: "cards trend" }, drawing, table));
}

function trendCharts({ section, entries }) {
  const one = (id, colour) =>
    h(
      "div",
      { class: "card" },
      linkRow("topics", id, ""),
      trendChart(section, entries.get(id), colour),
    );
  const group = (title, ids, colour) => [
    h("h3", {}, title),
    ids.length === 0 && note(`No topic is clearly ${title.toLowerCase()}.`),
    h(
      "div",
      { class: "cards small" },
      ids.map((id) => one(id, colour)),
    ),
  ];
  return [group("Rising", section.rising, 1), group("Falling", section.falling, 2)];
}
