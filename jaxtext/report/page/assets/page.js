// Lay out the sections that this fit has.

const data = JSON.parse(document.getElementById("data").textContent);

function section(id, title, about, ...children) {
  return h("section", { id }, h("h2", {}, title), h("p", { class: "about" }, about), children);
}

function graphSection({ nodes, edges }, topics) {
  const [width, height, gapX, gapY] = [280, 40, 110, 8];
  const places = new Map(
    nodes.map(([id, column, row]) => [id, [column * (width + gapX), row * (height + gapY)]]),
  );
  const reach = (axis) => Math.max(...[...places.values()].map((place) => place[axis]));
  const size = { width: `${reach(0) + width}px`, height: `${reach(1) + height}px` };
  const curves = edges.map(([parent, child, chance, share]) => {
    const [[x1, y1], [x2, y2]] = [places.get(parent), places.get(child)];
    const [from, to, middle] = [y1 + height / 2, y2 + height / 2, x2 - gapX / 2];
    const d = `M${x1 + width} ${from} C${middle} ${from} ${middle} ${to} ${x2} ${to}`;
    const strength = { opacity: 0.1 + 0.6 * chance, "stroke-width": 0.4 + 2.6 * share };
    return s("path", { d, class: "edge", ...strength });
  });
  const boxes = [...places].map(([id, [x, y]]) => {
    const entry = topics.entries.get(id);
    const text = [entry.name && h("b", {}, `${entry.name} `), topics.label(entry)];
    const style = { left: `${x}px`, top: `${y}px`, width: `${width}px`, height: `${height}px` };
    return fill(link("topics", id, percent(entry.size), text), { style }, []);
  });
  const drawing = h("div", { class: "graph", style: size }, s("svg", { style: size }, curves), boxes);
  const about =
    "Each document takes a path from the root, on the left, and its words from the topics on " +
    "the way. A thicker edge brings more of a topic's documents; a fainter one is less probable.";
  return section("graph", "Graph", about, h("div", { class: "card wide" }, drawing));
}

function trendSection(topics) {
  const group = (title, ids, colour) => [
    h("h3", {}, title),
    ids.length === 0 && note(`No topic is clearly ${title.toLowerCase()}.`),
    h(
      "div",
      { class: "cards small" },
      ids.map((id) => {
        const drawing = trendChart(topics.section, topics.entries.get(id), colour);
        return h("div", { class: "card" }, link("topics", id, ""), drawing);
      }),
    ),
  ];
  const about =
    "The mean share of a topic in each period's documents. These change fastest, among those " +
    "that clearly change in every chain that has them. A band spans those chains' intervals.";
  const { rising, falling } = topics.section;
  return section("trends", "Trends", about, group("Rising", rising, 1), group("Falling", falling, 2));
}

function stabilitySection(topics, { count: numChains, caveat }) {
  const measure = (entry, name) => entry.measures[topics.section.measures.indexOf(name)];
  const stability = (entry) => measure(entry, "stability");
  const entries = [...topics.entries.values()].sort((a, b) => stability(b) - stability(a));
  const recurs = (entry) => measure(entry, "chains") === numChains;
  const axes = { label: "Stability of each topic", xs: [0, entries.length], ys: [0, 1], xTicks: [] };
  const drawing = chart(axes, (x, y) =>
    entries.map((entry, place) =>
      s(
        "rect",
        {
          ...{ x: x(place), width: 0.85 * (x(1) - x(0)), y: y(stability(entry)) },
          height: y(0) - y(stability(entry)),
          class: `column colour-${recurs(entry) ? 1 : 2}`,
          click: () => reveal("topics", entry.id),
        },
        s("title", {}, topics.describe(entry)),
      ),
    ),
  );
  const rows = (some) => some.map((entry) => link("topics", entry.id, number(stability(entry), 2)));
  const count = Math.min(6, Math.ceil(entries.length / 2));
  const about =
    "Stability is how much of its word probability a topic has in common with its matches in the " +
    `other chains. Found in all ${numChains} chains: ${entries.filter(recurs).length} of ` +
    `${entries.length} topics. Trust the stable ones most.${caveat && ` ${caveat}.`}`;
  const cards = [
    card("Every topic", drawing, note("Blue topics recur in every chain, and orange ones do not.")),
    card("Most stable", rows(entries.slice(0, count))),
    entries.length > 1 && card("Least stable", rows(entries.slice(count).reverse().slice(0, count))),
  ];
  return section("stability", "Stability", about, h("div", { class: "cards" }, cards));
}

function chainSection({ charts, burnIn, count, best, verdicts, diagnostics }) {
  const shown = charts[0]?.lines ?? [];
  const key = shown.map((_, chain) =>
    h("span", { class: `chip colour-${chain + 1}` }, `chain ${chain}`, chain === best && " (shown)"),
  );
  const header = ["quantity", "mean", "sd", "R-hat", "bulk ESS", "tail ESS"];
  const table = h(
    "table",
    {},
    h("tr", {}, header.map((name) => h("th", { scope: "col" }, name))),
    diagnostics.map(([name, ...values]) =>
      h("tr", {}, h("th", { scope: "row" }, name), values.map((value) => h("td", {}, number(value)))),
    ),
  );
  return section(
    "traces",
    "Traces",
    "Each line follows one chain, sweep by sweep, and should be level after the shaded burn-in. " +
      "The first sweeps may lie off the scale.",
    verdicts.map((verdict) => h("p", { class: "notice" }, verdict)),
    h("p", { class: "key" }, key, shown.length < count && `${shown.length} of ${count} chains shown`),
    h("div", { class: "cards small" }, charts.map((one) => card(one.name, traceChart(one, burnIn)))),
    h("div", { class: "card wide" }, table),
  );
}

function layOut() {
  const all = data.sections.filter(({ entries }) => entries.length).map((one) => new Explorer(one));
  const topics = explorers.get("topics");
  const stopped = "This run was stopped early: resume it to finish the sweeps that it was given.";
  const first = [
    data.chains?.finished === false && h("p", { class: "notice" }, stopped),
    data.chains?.drift && h("p", { class: "notice" }, data.chains.drift),
    data.graph && graphSection(data.graph, topics),
    ...all.map((one) => section(one.section.key, one.section.title, one.section.about, one.build())),
  ];
  const last = [
    topics?.section.times && trendSection(topics),
    topics?.section.measures.includes("stability") && stabilitySection(topics, data.chains),
    data.chains && chainSection(data.chains),
  ];
  document.querySelector("main").prepend(...first.filter(Boolean));
  document.getElementById("settings").before(...last.filter(Boolean));
  const headings = [...document.querySelectorAll("section > h2")];
  show(
    document.querySelector("nav"),
    headings.map((heading) => h("a", { href: `#${heading.parentNode.id}` }, heading.textContent)),
  );
}

layOut();
