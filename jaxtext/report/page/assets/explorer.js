// A searchable list of entries (topics, authors, roles and the like) beside one's details.

const explorers = new Map();

const MEANINGS = {
  coherence: "NPMI of the ten top words, from -1 to 1: whether they occur near each other",
  exclusivity: "How far the ten top words belong to this topic alone, up to 1",
  stability: "How much of its word probability it has in common with its matches in the other chains",
  chains: "The chains in which a topic shares half or more of its probability with this one",
  overlap: "What it shares with the best chain's topic of this number: below 0.5 it is another topic",
};

function reveal(key, id) {
  explorers.get(key).choose(id);
  document.querySelector(`#${key} .detail`).scrollIntoView({ block: "start" });
}

class Explorer {
  constructor(section) {
    this.section = { measures: [], index: [], ...section };
    this.entries = new Map(section.entries.map((entry) => [entry.id, entry]));
    this.stop = section.slider ?? 10;
    this.terms = [];
    this.order = "size";
    explorers.set(section.key, this);
  }

  title(entry) {
    const { noun } = this.section;
    return [noun && `${noun} ${entry.id}`, entry.name].filter(Boolean).join(": ");
  }

  size(entry) {
    return this.section.sizeIsCount ? number(entry.size) : percent(entry.size);
  }

  words(entry) {
    return entry.orders?.[this.stop] ?? entry.words?.map((_, place) => place) ?? [];
  }

  label(entry) {
    if (entry.label != null) return entry.label;
    return this.words(entry).slice(0, 6).map((place) => entry.words[place]).join(" ");
  }

  describe(entry) {
    return `${this.title(entry)}: ${this.label(entry)}`;
  }

  build() {
    const { entries } = this.section;
    this.list = h("div", { class: "list", keydown: (event) => this.step(event) });
    this.status = h("p", { class: "note status", role: "status" });
    this.detail = h("div", { class: "detail" });
    this.bars = h("div", { class: "bars" });
    this.map =
      entries[0].circle && topicMap(entries, (entry) => this.describe(entry), (id) => this.choose(id));
    this.chosen = this.sorted(entries)[0];
    this.drawList();
    this.drawDetail();
    const side = h("div", { class: "side card" }, this.controls(), this.status, this.list);
    return h("div", { class: "explorer" }, side, this.detail);
  }

  controls() {
    const { title, measures, noun, sizeIs, entries } = this.section;
    const search = h("input", {
      type: "search",
      placeholder: `Search ${title.toLowerCase()}`,
      "aria-label": `Search ${title.toLowerCase()}`,
      input: () => {
        this.terms = search.value.toLowerCase().split(/\s+/).filter(Boolean);
        this.choose((this.drawList()[0] ?? this.chosen).id);
      },
    });
    const orders = [["size", sizeIs], ["id", noun ? "number" : "name"], ...measures.entries()];
    const sort = h(
      "select",
      { change: () => ((this.order = sort.value), this.drawList()) },
      orders.map(([value, text]) => h("option", { value }, text)),
    );
    const value = h("output", {}, (this.stop / 10).toFixed(1));
    const slider = h("input", {
      ...{ type: "range", min: 0, max: 1, step: 0.1, value: this.stop / 10 },
      "aria-label": "Relevance: 0 ranks words by how distinctive they are, 1 by how frequent",
      input: () => {
        this.stop = Math.round(10 * slider.value);
        value.textContent = (this.stop / 10).toFixed(1);
        this.drawList();
        this.drawBars();
      },
    });
    const ends = [h("span", {}, "distinctive"), h("span", {}, "relevance ", value), "frequent"];
    return [
      search,
      entries[0].orders && h("div", { class: "slider" }, slider, h("div", {}, ends)),
      h("label", { class: "sort" }, "Sort by", sort),
    ];
  }

  sorted(entries) {
    const byName = (a, b) => (this.section.noun ? a.id - b.id : a.name.localeCompare(b.name));
    const value = (entry) => (this.order === "size" ? entry.size : entry.measures[this.order]);
    return [...entries].sort(this.order === "id" ? byName : (a, b) => value(b) - value(a));
  }

  // How well each entry matches one term: by name, by the words on show, or through the index.
  matches(term) {
    const { index, entries, noun } = this.section;
    const scores = new Map();
    const raise = (id, score) => scores.set(id, Math.max(scores.get(id) ?? 0, score));
    const closeness = (word) => {
      const lower = word.toLowerCase();
      return lower === term ? 1 : lower.startsWith(term) ? 0.01 : 0;
    };
    for (const [word, ...pairs] of index) {
      const weight = closeness(word);
      for (let i = 0; weight && i < pairs.length; i += 2) raise(pairs[i], weight * pairs[i + 1]);
    }
    for (const entry of entries) {
      if (entry.name?.toLowerCase().includes(term)) raise(entry.id, 200 + closeness(entry.name));
      if (noun && String(entry.id) === term) raise(entry.id, 300);
      const words = entry.words ? this.words(entry).map((i) => entry.words[i]) : entry.label.split(" ");
      words.forEach((word, rank) => raise(entry.id, (2 * closeness(word)) / (rank + 1)));
    }
    return scores;
  }

  drawList() {
    const { entries, total, title, noun } = this.section;
    const matches = this.terms.map((term) => this.matches(term));
    const score = (entry) => matches.reduce((all, one) => all * (one.get(entry.id) ?? 0), 1);
    const found = this.sorted(entries).filter(score).sort((a, b) => score(b) - score(a));
    const largest = Math.max(...entries.map((entry) => entry.size)) || 1;
    const value = (entry) =>
      entry.measures?.[this.order] == null ? this.size(entry) : number(entry.measures[this.order], 2);
    const row = (entry) =>
      h(
        "button",
        { class: "row", "data-id": entry.id, click: () => this.choose(entry.id) },
        noun && h("b", { class: "id" }, String(entry.id)),
        h("span", { class: "what" }, entry.name && h("b", {}, entry.name), " ", this.label(entry)),
        h("span", { class: "value" }, value(entry)),
        h("i", { style: { width: `${(100 * entry.size) / largest}%` } }),
      );
    show(this.list, found.map(row));
    const cut = entries.length < total ? `; the page holds the largest ${number(entries.length)}` : "";
    show(this.status, `${number(found.length)} of ${number(total)} ${title.toLowerCase()}${cut}`);
    this.listed = new Set(found.map((entry) => entry.id));
    this.mark();
    return found;
  }

  mark() {
    for (const node of [...this.list.children, ...(this.map?.children ?? [])]) {
      const id = Number(node.dataset.id);
      node.setAttribute("aria-current", id === this.chosen.id);
      node.classList.toggle("faded", !this.listed.has(id));
    }
  }

  step(event) {
    const way = { ArrowDown: "nextElementSibling", ArrowUp: "previousElementSibling" }[event.key];
    if (!way || !event.target[way]) return;
    event.preventDefault();
    event.target[way].focus();
    event.target[way].click();
  }

  choose(id) {
    this.chosen = this.entries.get(id);
    this.mark();
    this.drawDetail();
    const row = this.list.querySelector('[aria-current="true"]');
    const top = row ? row.offsetTop - this.list.scrollTop : 0;
    if (top < 0 || top > this.list.clientHeight - 30) this.list.scrollTop += top - 40;
  }

  drawBars() {
    const { words, weights, overall } = this.chosen;
    const places = this.words(this.chosen);
    const longest = Math.max(...places.flatMap((i) => [Math.abs(weights[i]), overall?.[i] ?? 0]));
    const bar = (value, kind) =>
      h("i", { class: kind, style: { width: `${(100 * Math.abs(value)) / longest}%` } });
    const isHit = (word) => this.terms.some((term) => word.toLowerCase().startsWith(term));
    show(
      this.bars,
      places.map((i) => [
        h("span", { class: isHit(words[i]) ? "word hit" : "word", title: words[i] }, words[i]),
        h("span", {}, bar(weights[i], weights[i] < 0 ? "own low" : "own"), overall && bar(overall[i], "all")),
        h("span", { class: "value" }, overall ? percent(weights[i]) : number(weights[i], 2)),
      ]),
    );
  }

  drawDetail() {
    const [entry, section] = [this.chosen, this.section];
    const fact = (name, text) => h("span", { title: MEANINGS[name] }, h("b", {}, text), ` ${name}`);
    const measures = section.measures.map((name, i) => fact(name, number(entry.measures[i], 2)));
    const legend = "Probability here (blue) and in the corpus (grey).";
    const nearby = "Neighbours share words; long distances mean little.";
    const links = (entry.links ?? [])
      .filter(({ rows }) => rows.length)
      .map(({ title, to, rows }) => card(title, rows.map((row) => link(to, ...row))));
    this.drawBars();
    show(
      this.detail,
      h("h3", {}, this.title(entry)),
      h("p", { class: "facts" }, fact(section.sizeIs, this.size(entry)), measures),
      h(
        "div",
        { class: "cards" },
        entry.words && card("Words", this.bars, entry.overall && note(legend)),
        !entry.words && links,
        this.map && card("Topic map", this.map, note(nearby)),
      ),
      entry.sentences && sentenceCard(entry),
      entry.documents.length > 0 &&
        card(section.documentsTitle, entry.documents.map((item) => this.document(item))),
      h(
        "div",
        { class: "cards" },
        entry.series && card("Share over time", trendChart(section, entry)),
        entry.words && links,
      ),
    );
  }

  document({ id, about, start, score, pieces = [], legend = [] }) {
    const text = [];
    for (let i = 0; i < pieces.length; i += 2) {
      const colour = pieces[i + 1];
      text.push(colour ? h("mark", { class: `colour-${colour}` }, pieces[i]) : pieces[i]);
    }
    const key = legend.map(([id, share], slot) => {
      const entry = this.entries.get(id);
      const first = entry && slot > 0 ? this.label(entry).split(" ").slice(0, 2).join(" ") : "";
      const words = entry?.name || first;
      const click = entry && (() => reveal(this.section.key, id));
      const attributes = { class: `chip colour-${slot + 1}`, click };
      return h("button", attributes, h("b", {}, `Topic ${id}`), ` ${words} ${share}`);
    });
    return h(
      "article",
      {},
      h("p", { class: "source" }, h("b", {}, id), [about, score].filter(Boolean).map((t) => ` · ${t}`)),
      start && h("p", { class: "start", dir: "auto" }, start),
      text.length > 0 && h("p", { class: "passage", dir: "auto" }, text),
      key.length > 0 && h("p", { class: "key" }, key),
    );
  }
}

function sentenceCard({ sentences, size }) {
  const roles = explorers.get("roles").entries;
  const rows = sentences.map(([text, id, chance]) => [
    h("span", { class: `chip colour-${(id % 8) + 1}` }, roles.get(id).name),
    h("span", { class: "value" }, chance),
    h("span", { dir: "auto" }, text),
  ]);
  const title = sentences.length < size ? `The first ${sentences.length} sentences` : "Sentences";
  return card(title, h("div", { class: "sentences", tabindex: 0 }, rows));
}

function link(key, id, value, name) {
  const explorer = explorers.get(key);
  const entry = explorer?.entries.get(id);
  return h(
    entry ? "button" : "div",
    { class: "row", click: entry && (() => reveal(key, id)) },
    explorer?.section.noun && h("b", { class: "id" }, String(id)),
    h("span", { class: "what" }, name ?? (entry && (entry.name || explorer.label(entry)))),
    h("span", { class: "value" }, value),
  );
}
