// What every table gets: links to its topics, a way to see all its rows, and a download.

const ROWS_AT_FIRST = 12;

function cellValues(cell) {
  const value = cell.dataset.value && Number(cell.dataset.value);
  if (cell.className === "drawn") return [];
  if (cell.className !== "topic") return [value ?? cell.textContent];
  if (cell.tagName === "TH") return [cell.textContent, `${cell.textContent} label`];
  const topics = explorers.get("topics");
  const entry = topics?.entries.get(value);
  return [value, entry && (names.of(entry) || topics.label(entry))];
}

function tableActions(name, table, ...others) {
  const rows = [...table.tBodies[0].rows];
  for (const cell of table.querySelectorAll("td.topic[data-value]")) {
    const id = Number(cell.dataset.value);
    if (explorers.has("topics"))
      show(cell, link("topics", id, { class: "row" }, caption("topics", id)));
  }
  // A table that is wider than the screen scrolls, so the keyboard must be able to enter it.
  if (table.querySelector("a")) oneTabStop(table);
  else fill(table.parentNode, { tabindex: 0, role: "group", "aria-label": `Table: ${name}` });
  const fold = (isOpen) => {
    rows.forEach((row, place) => (row.hidden = !isOpen && place >= ROWS_AT_FIRST));
    if (table.querySelector("[hidden] [tabindex='0']")) table.querySelector("a").focus();
    const text = isOpen ? "Show fewer" : `Show all ${number(rows.length)}`;
    show(fill(more, { "aria-expanded": isOpen }), text);
  };
  const more = button("", () => fold(rows.at(-1).hidden));
  const isLong = rows.length > 1.5 * ROWS_AT_FIRST;
  if (isLong) fold(rows.slice(ROWS_AT_FIRST).some((row) => row.querySelector(".hit")));
  const values = () => [...table.rows].map((row) => [...row.cells].flatMap(cellValues));
  return h("p.actions", isLong && more, csvButton(name, values), others);
}

// A table and its actions, from the cells of its header and of its rows.
function tableOf(name, header, rows, ...others) {
  const body = rows.map((cells) => h("tr", cells));
  const table = h("table", h("thead", h("tr", header)), h("tbody", body));
  return [h("div.wide", table), tableActions(name, table, others)];
}

// A cell is text, or for a number its text and its value.
function dataTable(name, header, rows, mark = (text) => text) {
  const kind = (cell) => (Array.isArray(cell) ? "number" : "text");
  const cell = (one) =>
    Array.isArray(one) ? h("td.number", { "data-value": one[1] }, one[0]) : h("td.text", mark(one));
  const headings = header.map((text, i) => h(`th.${kind(rows[0][i])}`, { scope: "col" }, text));
  const cells = rows.map((row) => row.map(cell));
  return tableOf(name, headings, cells);
}

// One topic's rows of the page's tables, such as its effects, without the column that names it.
function topicTables(id) {
  return [...document.querySelectorAll('.table:not([data-per-topic=""])')].map((source) => {
    const { name, perTopic } = source.dataset;
    const [header, ...rows] = source.querySelector("table").rows;
    const own = rows.filter((row) => row.cells[0].dataset.value === String(id));
    if (own.length === 0) return null;
    const copy = (row) => [...row.cells].slice(1).map((cell) => cell.cloneNode(true));
    const explained = h("a.action", follower(name), "How to read this");
    return card(perTopic, tableOf(`topic-${id}-${name}`, copy(header), own.map(copy), explained));
  });
}
