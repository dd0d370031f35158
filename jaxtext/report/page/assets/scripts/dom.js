// Every string reaches the page as a text node or an attribute value, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);

function fill(node, attributes, children = []) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value != null) node.setAttribute(name, value);
  }
  for (const child of children.flat(Infinity)) if (child || child === 0) node.append(child);
  return node;
}

// An element such as "p.note", from any attributes and then its children.
function element(namespace, selector, parts) {
  const [tag, ...classes] = selector.split(".");
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  const node = document.createElementNS(`http://www.w3.org/${namespace}`, tag);
  return fill(node, { class: classes.join(" ") || null, ...attributes }, parts);
}

const h = (selector, ...parts) => element("1999/xhtml", selector, parts);
const s = (selector, ...parts) => element("2000/svg", selector, parts);

function show(node, ...children) {
  node.replaceChildren();
  return fill(node, {}, children);
}

function number(value, digits = 3) {
  if (value == null) return "n/a";
  const isWhole = Math.abs(value) >= 10 ** digits;
  const precision = isWhole ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  return value.toLocaleString("en", precision);
}

function percent(share, digits = 2) {
  return `${number(100 * share, digits)}%`;
}

function counted(count, noun) {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

function card(title, ...children) {
  return h("div.card", h("h4", title), children);
}

function button(text, click, attributes = {}) {
  return h("button.action", { type: "button", click, ...attributes }, text);
}

// From a flat list that alternates two kinds of value.
function pairs(flat) {
  return Array.from({ length: flat.length / 2 }, (_, i) => [flat[2 * i], flat[2 * i + 1]]);
}

function glossary(terms) {
  const known = terms.filter((term) => Object.hasOwn(data.meanings, term));
  const entry = (term) => h("div", h("dt", term), " ", h("dd", data.meanings[term]));
  return known.length > 0 && h("dl.terms", known.map(entry));
}
