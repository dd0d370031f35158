// Sentences, each with its role, the probability of that, and the evidence for it.

function roleName(role) {
  return explorers.get("roles").entries.get(role).name;
}

function sentenceItem({ pieces, role, chance, reasons, rivals, given, article }, search) {
  const source = article != null && explorers.get("articles").entries.get(article).name;
  const words = reasons.map((reason) => `“${reason}”`).join(", ");
  const why = [
    words ? `Evidence: ${words}` : "No word speaks for it",
    ...rivals.map(([other, odds]) => `or ${roleName(other)} ${odds}`),
    given && `given as ${given}`,
  ];
  const origin = source && [" · in ", link("articles", article, {}, source)];
  const evidence = h("p.note", why.filter(Boolean).join(" · "), origin);
  return h(`div.sentence.colour-${(role % 8) + 1}`, [
    h("p", h("span.chip", h("b", roleName(role)), ` ${chance}`)),
    h("div", h("p", { dir: "auto" }, coloured(pieces, search)), evidence),
  ]);
}

function sentenceCard({ section, search }, { id, size, sentences }) {
  const isCut = section.sizeIsCount && sentences.length < size;
  const title =
    section.sentencesTitle ?? (isCut ? `The first ${sentences.length} sentences` : "Sentences");
  if (sentences.length === 0)
    return card(title, h("p.note", "None of these sentences has this role."));
  const items = sentences.map((one, i) => [
    one.section && one.section !== sentences[i - 1]?.section && h("h5", one.section),
    sentenceItem(one, search),
  ]);
  const header = ["section", "sentence", "role", "probability", "evidence", "given"];
  const row = ({ section, pieces, role, probability, reasons, given }) => {
    return [section, plain(pieces), roleName(role), probability, reasons.join("; "), given];
  };
  const rows = () => [header, ...sentences.map(row)];
  const file = csvButton(`${section.key}-${id}-sentences`, rows);
  return card(title, oneTabStop(h("div", items)), h("p.actions", file));
}
