// Search ignores letter case, accents and punctuation, and matches the beginnings of words.

const UNSPACED =
  /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}]/gu;
const WEIGHTS = { number: 1000, name: 200, word: 2, text: 0.005, beginning: 0.01 };

// Words between single spaces, with a space at each end.
function folded(text) {
  const bare = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return ` ${bare.toLowerCase().replace(UNSPACED, " $& ")} `.replace(/[^\p{L}\p{N}\p{M}]+/gu, " ");
}

class Search {
  constructor(section) {
    this.section = section;
    this.terms = [];
  }

  // Folding every passage takes a moment, so it waits for the first search.
  prepare() {
    const { entries, index, catalogue } = this.section;
    const titles = (entry) => entry.listed?.map((row) => (catalogue.title ?? catalogue.id)[row]);
    const texts = (entry) => [
      entry.label,
      titles(entry),
      cautionKinds(entry),
      [...(entry.documents ?? []), ...(entry.typical ?? [])].map(documentText),
      entry.sentences?.map(({ pieces }) => plain(pieces)),
    ];
    this.index ??= index.map(([word, ...shares]) => [folded(word), pairs(shares)]);
    this.words ??= entries.map((entry) => (entry.words ?? []).map(folded));
    this.texts ??= entries.map((entry) => folded(texts(entry).flat().join(" ")));
  }

  // How well each entry matches a term, by id.
  matches(term) {
    const { entries, noun } = this.section;
    const scores = new Map();
    const raise = (id, score) => score > (scores.get(id) ?? 0) && scores.set(id, score);
    const closeness = (text) =>
      text.includes(term) ? (text.includes(`${term.trimEnd()} `) ? 1 : WEIGHTS.beginning) : 0;
    for (const [word, shares] of this.index) {
      const weight = closeness(word);
      if (weight) for (const [id, share] of shares) raise(id, weight * share);
    }
    entries.forEach((entry, row) => {
      if (noun && String(entry.id) === term.trim()) raise(entry.id, WEIGHTS.number);
      raise(entry.id, WEIGHTS.name * closeness(folded(names.of(entry))));
      for (const word of this.words[row]) raise(entry.id, WEIGHTS.word * closeness(word));
      raise(entry.id, WEIGHTS.text * closeness(this.texts[row]));
    });
    return scores;
  }

  // A function that scores an entry: 0 unless it matches every term or, if none does, some.
  scorer(query) {
    [this.terms, this.isPartial] = [[], false];
    if (!query.trim()) return () => 1;
    const { noun } = this.section;
    const numbered = noun && new RegExp(`^\\s*(?:#|${noun}[\\s_#:]*)(\\d+)\\W*$`, "i").exec(query);
    if (numbered) return (entry) => Number(entry.id === Number(numbered[1]));
    this.prepare();
    // Punctuation ends a word, so "c++" does not find "cat".
    const term = (typed) =>
      /[\p{L}\p{N}\p{M}]$/u.test(typed) ? folded(typed).trimEnd() : folded(typed);
    // If "nasa/orbit" stands nowhere as typed, its parts may.
    const parts = (whole) => (this.matches(whole).size ? [whole] : (whole.match(/ \S+/g) ?? []));
    const wholes = query.split(/\s+/).map(term);
    this.terms = wholes.filter((one) => one.trim()).flatMap(parts);
    const matches = this.terms.map((one) => this.matches(one));
    const scores = (entry) => matches.flatMap((one) => one.get(entry.id) ?? []);
    const hasAll = (entry) => matches.length > 0 && scores(entry).length === matches.length;
    this.isPartial = !this.section.entries.some(hasAll) && matches.some((one) => one.size);
    if (!this.isPartial)
      return (entry) => (hasAll(entry) ? scores(entry).reduce((a, b) => a * b) : 0);
    return (entry) => scores(entry).reduce((sum, score) => sum + score, 0);
  }

  isIn(text) {
    return this.terms.some((term) => folded(text).includes(term));
  }

  // The text, with the words that were searched for picked out.
  marked(text) {
    if (!this.isIn(text)) return text;
    return text.split(/(\s+)/).map((word) => (this.isIn(word) ? h("b.hit", word) : word));
  }
}
