// An entry's top words as bars, and the map on which topics that share words are neighbours.

function wordCard(explorer, entry) {
  const { id, words, weights, overall } = entry;
  const places = explorer.words(entry);
  const longest = Math.max(...places.flatMap((i) => [Math.abs(weights[i]), overall?.[i] ?? 0]));
  const bar = (value, kind) =>
    h("i", { class: kind, style: { width: `${(100 * Math.abs(value)) / longest}%` } });
  const own = (value) => bar(value, value < 0 ? "own low" : "own");
  const bars = places.map((i) => [
    h("span.word", { title: words[i] }, explorer.search.marked(words[i])),
    h("span", own(weights[i]), overall && bar(overall[i], "all")),
    h("span.value", overall ? percent(weights[i]) : number(weights[i], 2)),
  ]);
  const rows = () => [
    overall ? ["word", "probability", "in the corpus"] : ["word", "loading"],
    ...places.map((i) => [words[i], weights[i], ...(overall ? [overall[i]] : [])]),
  ];
  const legend = overall && h("p.note", "Blue: here. Grey: in the corpus.");
  const file = csvButton(`${explorer.section.key}-${id}-words`, rows);
  return card("Words", h("div.bars", bars), h("p.actions", legend, file));
}

// The list reaches every topic by keyboard, so the map needs only the pointer.
function mapCard(explorer, chosen, listed) {
  const dots = explorer.section.entries.map((entry) => {
    const [x, y, r] = entry.circle.map((value) => 150 * value);
    const kind = entry === chosen ? "chosen" : listed.has(entry) ? "" : "faded";
    const click = () =>
      explorer.change({ "": entry.id, search: listed.has(entry) ? explorer.view.query : null });
    return s(`g.dot.${kind}`, { "data-id": entry.id, click }, [
      s("title", `${explorer.title(entry)}: ${explorer.label(entry)}`),
      s("circle", { cx: x, cy: -y, r }),
      r > 5.5 && s("text", { x, y: -y, "font-size": Math.min(r, 12) }, String(entry.id)),
    ]);
  });
  const attributes = { viewBox: "-152 -152 304 304", role: "img", "aria-label": "Topic map" };
  const nearby = h("p.note", "Neighbours share words; long distances mean little.");
  return card("Topic map", s("svg.map", attributes, dots), nearby);
}
