// Any two groups side by side: each topic's difference, and its curve in both.

const CURVES_AT_FIRST = 6;

function points(change) {
  return `${change < 0 ? "\u2212" : "+"}${number(Math.abs(100 * change), 2)} pts`;
}

// For each topic, the first group less the second, with the clearest first.
function differences(covariate, first, second) {
  const [high, low] = [Math.max(first, second), Math.min(first, second)];
  const [pair, sign] = [(high * (high - 1)) / 2 + low, first > second ? 1 : -1];
  const rows = covariate.estimate.map((_, id) => {
    const [estimate, ...ends] = ["estimate", "low", "high"].map(
      (key) => sign * covariate[key][id][pair],
    );
    const [q, doubt] = [covariate.q_value[id][pair], covariate.doubt[id][pair]];
    return { id, estimate, low: Math.min(...ends), high: Math.max(...ends), q, doubt };
  });
  const clarity = ({ estimate, low, high }) => Math.abs(estimate) / (high - low) || 0;
  return rows.sort((a, b) => clarity(b) - clarity(a));
}

function differenceTable(rows, term) {
  const reach = Math.max(...rows.flatMap(({ low, high }) => [-low, high])) || 1;
  const figure = (value, text) => h("td.number", { "data-value": value }, text);
  const cells = ({ id, estimate, low, high, q, doubt }) => {
    const places = { low, at: estimate, high };
    const bar = h(q < 0.1 ? "i.interval" : "i.interval.unclear");
    for (const [name, value] of Object.entries(places)) {
      bar.style.setProperty(`--${name}`, `${50 + (50 * value) / reach}%`);
    }
    const numbers = [estimate, low, high].map((value) => figure(value, points(value)));
    const topic = h("td.topic", { "data-value": id }, String(id));
    return [topic, numbers, figure(q, number(q, 2)), h("td.text", doubt), h("td.drawn", bar)];
  };
  const kinds = ["topic", "number", "number", "number", "number", "text", "drawn"];
  const titles = ["topic", term, "low", "high", "q value", "doubt", "interval"];
  const header = titles.map((title, i) => h(`th.${kinds[i]}`, { scope: "col" }, title));
  return h("div.card", tableOf("comparison", header, rows.map(cells)));
}

function groupChart({ curves, levels }, id, groups) {
  const { places, estimate, low, high } = curves;
  const place = (at) =>
    at.toLocaleString("en", { maximumSignificantDigits: 5, useGrouping: false });
  const share = (group, i) =>
    estimate[id][group][i] == null ? [] : `${levels[group]} ${percent(estimate[id][group][i])}`;
  const describe = (i) =>
    `${place(places[i])}: ${groups.flatMap((group) => share(group, i)).join(", ")}`;
  const ys = [0, Math.max(...groups.flatMap((group) => high[id][group])) || 1];
  const [xs, yText] = [extent(places), (value) => percent(value, 4)];
  const axes = {
    xs,
    xTicks: ticks(xs).map((at) => [at, place(at)]),
    ys,
    yText,
    probes: places,
    describe,
  };
  const label = `Share of topic ${id} in ${groups.map((group) => levels[group]).join(" and ")}`;
  return chart(label, axes, (x, y) =>
    groups.map((group, slot) => [
      band(places, low[id][group], high[id][group], x, y, slot + 1),
      line(places, estimate[id][group], x, y, slot + 1),
    ]),
  );
}

function groupCurves(covariate, rows, groups, isWhole) {
  const { curves, levels } = covariate;
  const shown = isWhole ? rows : rows.slice(0, CURVES_AT_FIRST);
  const cards = shown.map(({ id }) =>
    h("div.card", linkRow("topics", id, ""), groupChart(covariate, id, groups)),
  );
  const values = () => [
    ["topic", covariate.name, curves.over, "share", "low", "high"],
    ...shown.flatMap(({ id }) =>
      groups.flatMap((group) =>
        curves.places.map((at, i) => [
          id,
          levels[group],
          at,
          ...["estimate", "low", "high"].map((key) => curves[key][id][group][i]),
        ]),
      ),
    ),
  ];
  const toggle = () => address.go("compare", { "compare.curves": isWhole ? null : "all" });
  const more =
    rows.length > CURVES_AT_FIRST &&
    button(isWhole ? "Show fewer" : `Show all ${number(rows.length)}`, toggle);
  const legend = groups.map((group, slot) => h(`span.chip.colour-${slot + 1}`, levels[group]));
  return [
    h("h3", `Each group's share, by ${curves.over}`),
    h("p.key", legend, h("span.note", `From the formula ${curves.formula}.`)),
    h("div.cards.small", cards),
    h("p.actions", more, csvButton("comparison-curves", values)),
  ];
}

function drawComparison(place, covariates) {
  const [result, selects] = [h("div"), {}];
  const choice = (key, title) => {
    const change = () => {
      const reset = key === "by" && { "compare.first": null, "compare.second": null };
      address.go("compare", { [`compare.${key}`]: selects[key].value, ...reset });
    };
    selects[key] = h("select", { change, autocomplete: "off" });
    return h("label", title, selects[key]);
  };
  // The place of the option that the address names, or else of the usual one.
  const offer = (key, options, usual) => {
    const asked = options.indexOf(address.values.get(`compare.${key}`));
    show(
      selects[key],
      options.map((text) => h("option", { value: text }, text)),
    );
    return (selects[key].selectedIndex = asked < 0 ? usual : asked);
  };
  let shown;
  address.watchers.push(() => {
    const covariate =
      covariates[
        offer(
          "by",
          covariates.map(({ name }) => name),
          0,
        )
      ];
    const groups = [offer("first", covariate.levels, 1), offer("second", covariate.levels, 0)];
    const isWhole = address.values.has("compare.curves");
    if (shown === (shown = String([covariate.name, groups, isWhole]))) return;
    if (groups[0] === groups[1]) return show(result, h("p.notice", "Choose two different groups."));
    const [rows, term] = [
      differences(covariate, ...groups),
      groups.map((i) => covariate.levels[i]).join(" less "),
    ];
    const clear = `${counted(rows.filter(({ q }) => q < 0.1).length, "topic")} of ${number(rows.length)}`;
    const verdict = `${term}: the difference is clear for ${clear}. ${covariate.note}`;
    const allows = covariate.levels.length > 2 && " The q values allow for looking at every pair.";
    const curves = covariate.curves && groupCurves(covariate, rows, groups, isWhole);
    show(result, h("p", { role: "status" }, verdict, allows), differenceTable(rows, term), curves);
  });
  const choices = [choice("by", "Groups of"), choice("first", "Compare"), choice("second", "With")];
  show(place, h("div.choices", choices), result);
}
