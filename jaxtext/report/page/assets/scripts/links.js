// Links to an explorer's entries, from anywhere on the page.

const explorers = new Map();

// Plain text, if the page has no room for the entry.
function link(key, id, attributes, ...children) {
  if (!explorers.get(key)?.entries.has(id)) return h("span", attributes, children);
  return h(
    "a",
    { ...attributes, ...follower(key, { [key]: id, [`${key}.search`]: null }) },
    children,
  );
}

// An entry's number, name and words, which follow any name that the reader types.
function caption(key, id, name) {
  const explorer = explorers.get(key);
  const entry = explorer?.entries.get(id);
  const what = h("span", { class: "what", "data-entry": `${key} ${id}` });
  return [
    explorer?.section.noun && h("b", { class: "id" }, String(id)),
    " ",
    show(what, name ?? (entry && explorer.caption(entry))),
  ];
}

function linkRow(key, id, value, name) {
  return link(
    key,
    id,
    { class: "row" },
    caption(key, id, name),
    h("span", { class: "value" }, value),
  );
}

function linkCard({ title, to, value, rows }) {
  const list = oneTabStop(
    h(
      "div",
      {},
      rows.map((row) => linkRow(to, ...row)),
    ),
  );
  return rows.length > 0 && card(title, list, note(`On the right: ${value}.`));
}
