// An entry's documents: passages that expand, and the table of all of them.

function plain(pieces) {
  return pieces.filter((_, place) => place % 2 === 0).join("");
}

function coloured(pieces, search) {
  return pairs(pieces).map(([text, colour]) =>
    colour ? h(`mark.colour-${colour}`, search.marked(text)) : search.marked(text),
  );
}

function documentText({ id, title, about, before, pieces, after }) {
  return [id, title, about, plain([...before, ...pieces, ...after])].join(" ");
}

function passage({ title, before, pieces, after, cut }, search) {
  const heading = title && h("p.start", { dir: "auto" }, search.marked(title));
  const text = h("p.passage", { dir: "auto" });
  const isPartial = before.length + after.length > 0;
  const draw = (isOpen) => {
    const [opens, ends] = isOpen ? cut : [cut[0] || before.length > 0, cut[1] || after.length > 0];
    const shown = isOpen ? [...before, ...pieces, ...after] : pieces;
    const rest =
      isOpen && (opens || ends) && h("p.note", "The page holds no more of this document.");
    show(text, opens && "… ", coloured(shown, search), ends && " …");
    text.classList.toggle("open", isOpen);
    if (heading) heading.hidden = !opens;
    show(remark, rest);
    show(fill(toggle, { "aria-expanded": isOpen }), isOpen ? "Show less" : "Show more");
  };
  const remark = h("div");
  const toggle = button("", () => {
    const [isOpen, top] = [text.classList.contains("open"), text.getBoundingClientRect().top];
    draw(!isOpen);
    // Opening keeps the start in place, to be read from there. Closing may leave all far above.
    if (isOpen) toggle.scrollIntoView({ block: "nearest" });
    else scrollBy({ top: text.getBoundingClientRect().top - top, behavior: "instant" });
  });
  // A word that was searched for must not stay hidden.
  draw(isPartial && !search.isIn(plain(pieces)) && search.isIn(plain([...before, ...after])));
  return [[heading, text, remark], isPartial && toggle];
}

function documentItem(item, { section, search }) {
  const { id, about, score, legend = [], numCopies, copies } = item;
  const [text, toggle] = passage(item, search);
  const chip = ([topic, share], slot) => {
    const attributes = { class: `chip colour-${slot + 1}` };
    if (slot === 0) return h("span", attributes, `this topic ${share}`);
    return link(section.key, topic, attributes, caption(section.key, topic), ` ${share}`);
  };
  const folded = () =>
    `Stands for ${number(numCopies)} more with the same or nearly the same text: ` +
    `${copies.join(", ")}${copies.length < numCopies ? ", …" : "."}`;
  const facts = [about, score].filter(Boolean).map((fact) => [" · ", search.marked(fact)]);
  return h("article", [
    h("p.source", h("b", search.marked(id)), facts),
    text,
    numCopies > 0 && h("p.note.copies", folded()),
    h("p.key", toggle, legend.map(chip)),
  ]);
}

function documentCard(explorer, { id, ...entry }, kind, title) {
  const [{ key }, documents] = [explorer.section, entry[kind]];
  if (documents.length === 0) return card(title, h("p.note", "There are none."));
  const rows = () => [
    ["id", "about", "copies", "passage"],
    ...documents.map((one) => [one.id, one.about, one.numCopies ?? 0, plain(one.pieces)]),
  ];
  const items = documents.map((item) => documentItem(item, explorer));
  const file = csvButton(`${key}-${id}-${kind === "typical" ? kind : "passages"}`, rows);
  return card(title, oneTabStop(h("div", items)), h("p.actions", file));
}

function catalogueCard({ section, search }, { id, listed, numListed }) {
  const { key, catalogue, catalogueTitle } = section;
  const rows = listed.map((row) => Object.values(catalogue).map((column) => column[row]));
  const mark = (text) => search.marked(text);
  const table = dataTable(`${key}-${id}-documents`, Object.keys(catalogue), rows, mark);
  const held = h("p.note", `The page holds the first ${number(listed.length)}.`);
  const heading = h("h4", `${catalogueTitle} (${number(numListed)})`);
  return h("div.card.catalogue", heading, table, listed.length < numListed && held);
}
