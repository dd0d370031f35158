// A searchable list of entries (topics, authors, roles and the like) beside one's details.

const NARROW = matchMedia("(max-width: 760px)");

class Explorer {
  constructor(section) {
    this.section = { measures: [], index: [], slider: 10, ...section };
    this.entries = new Map(section.entries.map((entry) => [entry.id, entry]));
    this.search = new Search(this.section);
    this.view = { stop: this.section.slider };
    if (!section.nameable) return;
    names.load(this.entries);
    addEventListener("storage", () => {
      names.load(this.entries);
      for (const entry of this.entries.values()) this.relabel(entry);
      this.drawDetail();
    });
  }

  title(entry) {
    const { noun } = this.section;
    return [noun && `${noun} ${entry.id}`, names.of(entry)].filter(Boolean).join(": ");
  }

  size(entry) {
    return this.section.sizeIsCount ? number(entry.size) : percent(entry.size);
  }

  words(entry, stop = this.view.stop) {
    return entry.orders?.[stop] ?? entry.words?.map((_, place) => place) ?? [];
  }

  label(entry, stop = this.section.slider) {
    const first = this.words(entry, stop).slice(0, 6);
    return entry.label ?? first.map((i) => entry.words[i]).join(" ");
  }

  caption(entry, stop) {
    return [names.of(entry) && h("b", names.of(entry), " "), this.label(entry, stop)];
  }

  relabel(entry) {
    const captions = document.querySelectorAll(`[data-entry="${this.section.key} ${entry.id}"]`);
    for (const node of captions) {
      show(node, this.caption(entry, this.list.contains(node) ? this.view.stop : undefined));
    }
    if (entry === this.chosen) show(this.detail.querySelector("h3"), this.title(entry));
  }

  // The key "" is the chosen entry.
  change(changes, gesture) {
    const { key } = this.section;
    const qualified = (name) => (name ? `${key}.${name}` : key);
    const named = Object.entries(changes).map(([name, value]) => [qualified(name), value]);
    address.go(key, Object.fromEntries(named), gesture && `${key} ${gesture}`);
  }

  build() {
    const { key } = this.section;
    const attributes = { role: "listbox", tabindex: 0, "aria-label": key };
    this.list = h("div.list", { ...attributes, keydown: (event) => this.step(event) });
    this.status = h("p.note.status", { role: "status" });
    this.detail = h("div.detail");
    this.controls = controls(this);
    const file = csvButton(key, () => this.rows());
    const status = h("p.actions", this.status, file);
    address.watchers.push(() => this.update());
    const side = h("div.side.card", this.controls.nodes, status, this.list);
    return h("div.explorer", side, this.detail);
  }

  // For each order on offer, what comes first. The first of them is the default.
  orders(score) {
    const { measures, noun, sizeIs, entries } = this.section;
    const most = (value) => (a, b) => (value(b) ?? -Infinity) - (value(a) ?? -Infinity);
    const byName = (a, b) => a.name.localeCompare(b.name, "en", { numeric: true });
    return new Map([
      ...(score ? [["best match", (a, b) => score(b) - score(a) || b.size - a.size]] : []),
      [sizeIs, most((entry) => entry.size)],
      ...("trust" in entries[0] ? [["trust", (a, b) => a.trust - b.trust]] : []),
      noun ? ["number", (a, b) => a.id - b.id] : ["name", byName],
      ...measures.map((name, i) => [name, most((entry) => entry.measures[i])]),
    ]);
  }

  // Whatever the address gets wrong, or leaves out, has its default.
  update() {
    const { key, entries, slider } = this.section;
    const asked = (suffix) => address.values.get(key + suffix) ?? "";
    const [id, query, sort, relevance] = ["", ".search", ".sort", ".relevance"].map(asked);
    const [listing, before] = [JSON.stringify([query, sort, relevance]), this.view];
    if (listing === before.listing && id === before.id) return;
    this.view = { ...before, listing, id, query };
    if (listing !== before.listing) {
      const score = this.search.scorer(query);
      const orders = this.orders(query.trim() && score);
      this.view.order = orders.has(sort) ? sort : [...orders.keys()][0];
      this.view.stop = /^(0|0\.\d|1|1\.0)$/.test(relevance) ? Math.round(10 * relevance) : slider;
      this.found = entries.filter(score).sort(orders.get(this.view.order));
      this.controls.update(this.view, [...orders.keys()]);
      this.drawList();
    }
    // Debris is often the largest topic, and no place to start reading.
    const opening = !query && !sort && this.found.find((entry) => !entry.cautions?.length);
    this.chosen = id ? entries.find((entry) => String(entry.id) === id) : opening || this.found[0];
    this.markChosen();
    this.drawDetail();
  }

  drawDetail() {
    const listed = new Set(this.found);
    if (!this.chosen) return show(this.detail, this.view.id ? this.unknown() : this.noMatch());
    const stray = `This one does not match the search for “${this.view.query.trim()}”.`;
    const [title, ...rest] = details(this, this.chosen, listed);
    show(this.detail, title, !listed.has(this.chosen) && h("p.notice", stray), rest);
  }

  unknown() {
    const message = `This report has no “${this.view.id}” among its ${this.section.key}`;
    const advice = "The link may be meant for another report. Choose one from the list.";
    return h("div.card", h("h3", { tabindex: -1 }, message), h("p.note", advice));
  }

  noMatch() {
    const clear = button("Clear the search", () => {
      this.change({ search: null });
      this.controls.nodes[0].focus();
    });
    const advice = "Search looks at names, common words and the text that this page holds.";
    const message = `No ${this.section.key} match “${this.view.query.trim()}”`;
    const heading = h("h3", { tabindex: -1 }, message);
    return h("div.card", heading, h("p.note", advice), h("p.actions", clear));
  }

  drawList() {
    const { key, entries, total, measures } = this.section;
    const largest = Math.max(...entries.map((entry) => entry.size)) || 1;
    const measure = measures.indexOf(this.view.order);
    const row = (entry) =>
      h("div.row", { role: "option", id: `${key}-${entry.id}`, click: () => this.pick(entry) }, [
        caption(key, entry.id, this.caption(entry, this.view.stop)),
        h("span.value", measure < 0 ? this.size(entry) : number(entry.measures[measure], 2)),
        entry.cautions?.length > 0 && h("span.flag", cautionKinds(entry).join(" · ")),
        h("i", { style: { width: `${(100 * entry.size) / largest}%` } }),
      ]);
    show(this.list, this.found.map(row)).hidden = this.found.length === 0;
    const cut = entries.length < total && `; the page holds the largest ${number(entries.length)}`;
    const partly = this.search.isPartial && ". None has all the words; these have some";
    show(this.status, `${number(this.found.length)} of ${number(total)} ${key}`, cut, partly);
  }

  markChosen() {
    this.list.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    const row = this.list.children[this.found.indexOf(this.chosen)];
    if (!row) return this.list.removeAttribute("aria-activedescendant");
    fill(row, { "aria-selected": true });
    fill(this.list, { "aria-activedescendant": row.id });
    const top = row.offsetTop - this.list.scrollTop;
    const spare = this.list.clientHeight - row.offsetHeight;
    this.list.scrollTop += top - Math.max(0, Math.min(top, spare));
  }

  // The details may be off the screen: under the list on a phone, or scrolled away beside it.
  pick(entry) {
    this.change({ "": entry.id });
    if (NARROW.matches || this.detail.getBoundingClientRect().top < 0) address.arrive();
  }

  step(event) {
    if (event.key === "Enter" && this.chosen) {
      this.change({ "": this.chosen.id });
      address.arrive();
    }
    const place = stepped(event, this.found.indexOf(this.chosen), this.found.length);
    if (place != null) this.change({ "": this.found[place].id }, "keys");
  }

  rows() {
    const { noun, sizeIs, measures } = this.section;
    const numbered = (value) => (noun ? [value] : []);
    const header = [...numbered(noun?.toLowerCase()), "name", "words", sizeIs, ...measures];
    const row = (entry) => {
      const words = this.label(entry, this.view.stop);
      return [...numbered(entry.id), names.of(entry), words, entry.size, ...(entry.measures ?? [])];
    };
    return [header, ...this.found.map(row)];
  }
}
