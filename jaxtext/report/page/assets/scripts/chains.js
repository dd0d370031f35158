// Each traced quantity, with a line for each chain.

function traceChart({ name, sweeps, lines }, burnIn) {
  // The climb from a random start would flatten all that follows it.
  const settled = lines.flatMap((values) => values.filter((_, i) => sweeps[i] >= burnIn / 2));
  const values = (i) => () => {
    const [low, high] = [Math.min, Math.max].map((end) =>
      number(end(...lines.map((one) => one[i])), 4),
    );
    return `Sweep ${number(sweeps[i])}: ${low === high ? low : `${low} to ${high}`}`;
  };
  const axes = {
    label: `Trace of ${name}`,
    xs: [0, sweeps.at(-1)],
    ys: extent(settled),
    probes: sweeps.map((sweep, i) => [sweep, values(i)]),
  };
  return chart(axes, (x, y) => [
    s("rect", { x: x(0), width: x(burnIn) - x(0), height: CHART.height, class: "burn-in" }),
    lines.map((one, chain) => line(sweeps, one, x, y, chain + 1)),
  ]);
}

function traceCharts({ charts, burnIn, count, best }) {
  const shown = charts[0]?.lines ?? [];
  const key = shown.map((_, chain) =>
    h("span", { class: `chip colour-${chain + 1}` }, `chain ${chain}`, chain === best && " (best)"),
  );
  const one = (trace) =>
    h(
      "div",
      { class: "card" },
      h("h3", {}, trace.name),
      traceChart(trace, burnIn),
      note(data.meanings[trace.name]),
    );
  return [
    h(
      "p",
      { class: "key" },
      key,
      shown.length < count && `${shown.length} of ${count} chains shown`,
    ),
    h("div", { class: "cards small" }, charts.map(one)),
  ];
}
