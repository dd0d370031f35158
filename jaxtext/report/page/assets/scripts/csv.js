// Downloads of tables, in which text stays text, as in the files that jaxtext writes.

const FORMULA = /^(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])/;

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  return `"${(FORMULA.test(value) ? `'${value}` : value).replaceAll('"', '""')}"`;
}

function saveFile(name, text, type) {
  const href = URL.createObjectURL(new Blob([text], { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

function download(name, rows) {
  const text = rows.map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
  // Excel reads UTF-8 only after a byte order mark.
  saveFile(`${name}.csv`, `\ufeff${text}`, "text/csv");
}

// rows() gives the header and then the rows, as they are at the click.
function csvButton(name, rows) {
  const attributes = { "aria-label": `Download CSV: ${name}`, "data-file": name };
  return button("Download CSV", () => download(name, rows()), attributes);
}
