// Links to an explorer's entries, from anywhere on the page.

const explorers = new Map();

// Plain text, if the page has no room for the entry.
function link(key, id, attributes, ...children) {
  if (!explorers.get(key)?.entries.has(id)) return h("span", attributes, children);
  const target = follower(key, { [key]: id, [`${key}.search`]: null });
  return h("a", { ...attributes, ...target }, children);
}

// An entry's number, name and words, which follow any name that the reader types.
function caption(key, id, name) {
  const explorer = explorers.get(key);
  const entry = explorer?.entries.get(id);
  const text = name ?? (entry && explorer.caption(entry));
  const what = h("span.what", { "data-entry": `${key} ${id}` }, text);
  return [explorer?.section.noun && h("b.id", String(id)), " ", what];
}

function linkRow(key, id, value, name) {
  return link(key, id, { class: "row" }, caption(key, id, name), h("span.value", value));
}

function linkCard({ title, to, value, rows }) {
  const links = rows.map((row) => linkRow(to, ...row));
  const legend = h("p.note", `On the right: ${value}.`);
  return rows.length > 0 && card(title, oneTabStop(h("div", links)), legend);
}
