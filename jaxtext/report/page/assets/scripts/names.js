// Names that the reader types for topics. The browser keeps them, and `jaxtext curate` applies them.

const names = {
  typed: new Map(),
  key: `jaxtext names ${document.getElementById("data").dataset.hash}`,

  of(entry) {
    return this.typed.get(entry) ?? entry.name ?? "";
  },

  // A browser may refuse storage to a local file; names then last until the page is closed.
  load(entries) {
    try {
      const stored = [...entries].map(([id, entry]) => [entry, localStorage[`${this.key} ${id}`]]);
      this.typed = new Map(stored.filter(([, name]) => name));
    } catch {}
  },

  // Each name is stored alone, so that tabs cannot overwrite each other's.
  set(entry, name) {
    if (name) this.typed.set(entry, name);
    else this.typed.delete(entry);
    try {
      if (name) localStorage.setItem(`${this.key} ${entry.id}`, name);
      else localStorage.removeItem(`${this.key} ${entry.id}`);
    } catch {}
  },

  // Why jaxtext would refuse these names, or nothing.
  fault(entries) {
    const seen = new Map();
    for (const entry of entries) {
      const name = this.of(entry);
      const key = name.normalize("NFKC").toUpperCase().toLowerCase();
      if (/^topic_\d+$/.test(key)) return `“${name}” would pass for a number: choose another name.`;
      if (name && seen.has(key)) {
        return `Topics ${seen.get(key)} and ${entry.id} are both named “${name}”: change one.`;
      }
      seen.set(key, entry.id);
    }
    return "";
  },

  // With the top words, jaxtext can refuse a file that is meant for another run.
  rows() {
    const top = (entry) => entry.orders.at(-1).slice(0, 10);
    const words = (entry) => top(entry).map((i) => entry.words[i]);
    const rows = [...this.typed].map(([entry, name]) => [entry.id, name, words(entry).join(" ")]);
    return [["topic", "name", "words"], ...rows.sort((a, b) => a[0] - b[0])];
  },
};

function nameForm(explorer, entry) {
  const status = h("p.note", { role: "status" });
  const save = button("Download names", () => download("topic-names", names.rows()));
  const explain = () => {
    const fault = names.fault(explorer.section.entries);
    const command = h("code", "jaxtext curate RUN topic-names.csv --out named.jaxtext");
    const kept = [`${counted(names.typed.size, "name")} typed, in this browser only. To put the `];
    save.disabled = Boolean(fault) || names.typed.size === 0;
    status.classList.toggle("fault", Boolean(fault));
    show(status, fault || (names.typed.size > 0 && [kept, "download into the run: ", command]));
  };
  const field = h("input", {
    type: "text",
    maxlength: 80,
    autocomplete: "off",
    value: names.typed.get(entry),
    placeholder: entry.name || "Type a name",
    input() {
      const name = field.value.trim().replace(/\s+/g, " ");
      names.set(entry, name === entry.name ? "" : name);
      explorer.relabel(entry);
      explain();
    },
  });
  explain();
  return h("div.naming", h("label", "Name", field), save, status);
}
