// A topic's share over time: its chart, its slope and its values.

function trendChart({ times, periods, periodSizes }, entry, colour = 1) {
  const { id, series, low, high, slope, doubt } = entry;
  const middle = periods[0].length < 8 ? [(times.length - 1) >> 1] : [];
  const describe = (i) =>
    `${periods[i]}: ${percent(series[i])} (${percent(low[i])} to ${percent(high[i])}), ` +
    counted(periodSizes[i], "doc");
  const marked = [...new Set([0, ...middle, times.length - 1])];
  const xTicks = marked.map((i) => [times[i], periods[i].split(" to ")[0]]);
  const [ys, yText] = [[0, Math.max(...high) || 1], (share) => percent(share, 4)];
  const axes = { xs: extent(times), xTicks, ys, yText, probes: times, describe };
  const drawing = chart(`Share of topic ${id} over time`, axes, (x, y) => [
    band(times, low, high, x, y, colour),
    line(times, series, x, y, colour),
  ]);
  return [drawing, h("p.slope", slope, doubt && ` Doubt: ${doubt}.`)];
}

function trendCard(section, entry) {
  const rows = section.periods.map((period, i) => [
    period,
    ...[entry.series, entry.low, entry.high].map((values) => [percent(values[i]), values[i]]),
    [number(section.periodSizes[i]), section.periodSizes[i]],
  ]);
  const header = ["period", "share", "low", "high", "documents"];
  const table = h("div", dataTable(`topic-${entry.id}-over-time`, header, rows));
  const drawing = h("div", trendChart(section, entry), glossary(["slope", "interval"]));
  return card("Share over time", h("div.cards.trend", drawing, table));
}

function trendCharts({ section, entries }) {
  const group = (title, ids, colour) => {
    const drawing = (id) => trendChart(section, entries.get(id), colour);
    const cards = ids.map((id) => h("div.card", linkRow("topics", id, ""), drawing(id)));
    const none = ids.length === 0 && h("p.note", `No topic is clearly ${title.toLowerCase()}.`);
    return [h("h3", title), none, h("div.cards.small", cards)];
  };
  return [group("Rising", section.rising, 1), group("Falling", section.falling, 2)];
}
