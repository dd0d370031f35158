// Each traced quantity, with a line for each chain.

function traceChart({ name, sweeps, lines }, burnIn) {
  // The climb from a random start would flatten all that follows it.
  const settled = lines.flatMap((values) => values.filter((_, i) => sweeps[i] >= burnIn / 2));
  const describe = (i) => {
    const values = lines.map((one) => one[i]);
    const [low, high] = [number(Math.min(...values), 4), number(Math.max(...values), 4)];
    return `Sweep ${number(sweeps[i])}: ${low === high ? low : `${low} to ${high}`}`;
  };
  const axes = { xs: [0, sweeps.at(-1)], ys: extent(settled), probes: sweeps, describe };
  return chart(`Trace of ${name}`, axes, (x, y) => [
    s("rect.burn-in", { x: x(0), width: x(burnIn) - x(0), height: CHART.height }),
    lines.map((one, chain) => line(sweeps, one, x, y, chain + 1)),
  ]);
}

function traceCharts({ charts, burnIn, count, best }) {
  const shown = charts[0]?.lines ?? [];
  const chip = (_, k) => h(`span.chip.colour-${k + 1}`, `chain ${k}`, k === best && " (best)");
  const cut = shown.length < count && `${shown.length} of ${count} chains shown`;
  const cards = charts.map((trace) => {
    const meaning = h("p.note", data.meanings[trace.name]);
    return h("div.card", h("h3", trace.name), traceChart(trace, burnIn), meaning);
  });
  return [h("p.key", shown.map(chip), cut), h("div.cards.small", cards)];
}
