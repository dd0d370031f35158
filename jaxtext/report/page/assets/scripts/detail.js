// The details of an explorer's chosen entry.

function figures(explorer, entry) {
  const { measures, sizeIs } = explorer.section;
  const noun = (name, text) => (text === "1" ? name.replace(/s$/, "") : name);
  const fact = (name, text) => h("span", h("b", text), ` ${noun(name, text)}`);
  const values = measures.map((name, i) => fact(name, number(entry.measures[i], 2)));
  const facts = [fact(sizeIs, explorer.size(entry)), values];
  const terms = glossary([sizeIs, ...measures]);
  if (!terms) return h("p.facts", facts);
  const toggle = ({ target }) => (explorer.isExplained = target.open);
  const summary = h("summary.facts", facts, h("span.ask", "What do these mean?"));
  return h("details.explained", { open: explorer.isExplained ? "" : null, toggle }, summary, terms);
}

function cautionKinds({ cautions = [] }) {
  return cautions.map(([kind]) => kind);
}

function cautionNotice({ cautions = [] }) {
  const items = cautions.map(([kind, why]) => h("li", h("b", kind), `: ${why}.`));
  return items.length > 0 && h("ul.notice", { "aria-label": "What speaks against it" }, items);
}

// The other sections that say something of a topic.
function relatedViews() {
  const keys = ["graph", "trust", "trends", "effects", "compare", "wording", "authors"];
  const view = (key) => h("a.action", follower(key), key[0].toUpperCase() + key.slice(1));
  const views = keys.filter((key) => document.getElementById(key)).map(view);
  return oneTabStop(h("p.actions.related", h("span.note", "See also"), views));
}

function details(explorer, entry, listed) {
  const { section } = explorer;
  const links = (entry.links ?? []).map(linkCard);
  const map = entry.circle && mapCard(explorer, entry, listed);
  return [
    h("h3", { tabindex: -1 }, explorer.title(entry)),
    figures(explorer, entry),
    entry.meaning && h("p", entry.meaning),
    cautionNotice(entry),
    section.nameable && nameForm(explorer, entry),
    section.key === "topics" && relatedViews(),
    h("div.cards", entry.words && wordCard(explorer, entry), map),
    h("div.cards.small", links),
    entry.sentences && sentenceCard(explorer, entry),
    entry.documents && documentCard(explorer, entry, "documents", section.documentsTitle),
    entry.typical?.length > 0 && documentCard(explorer, entry, "typical", "Typical documents"),
    entry.listed?.length > 0 && catalogueCard(explorer, entry),
    entry.series && trendCard(section, entry),
    section.key === "topics" && topicTables(entry.id),
  ];
}
