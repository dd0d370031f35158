// The methods text, to read here or to take away.

function methodsCard([paragraphs, sources, program]) {
  const text = [...paragraphs, ["Sources:", ...sources].join("\n"), program].join("\n\n");
  const save = button("Download the text", () =>
    saveFile("methods.txt", `${text}\n`, "text/plain"),
  );
  const listed = h(
    "ul",
    sources.map((source) => h("li", source)),
  );
  const body = [paragraphs.map((paragraph) => h("p", paragraph)), listed, h("pre", program)];
  return h("div.card.methods", body, h("p.actions", save));
}
