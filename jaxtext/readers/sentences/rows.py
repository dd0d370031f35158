"""Articles from JSON Lines or a table: a row for each article, or for each sentence."""

from collections.abc import Mapping, Sequence

from jaxtext.corpus.columns import canonical, find_column, listing
from jaxtext.corpus.metadata import GAP_MARKS, Label, is_missing, plain
from jaxtext.corpus.sentences.prose import Article, add_prose, split_sentences
from jaxtext.readers.tables import Table

_ABSTRACT_NAMES = "abstract", "abstracts", "abstractnote", "abstracttext", "ab"
_ARTICLE_NAMES = "articleid", "article", "documentid", "document", "docid", "doc"
# For each field, the column names that give it, the best first.
COLUMN_NAMES = {
    "sentences": ["sentences"],
    "sentence": ["sentence"],
    "text": ["text", "body", "content", *_ABSTRACT_NAMES],
    "article": [*_ARTICLE_NAMES, "paperid", "paper", "abstractid"],
    "id": ["id"],
    "label": ["label", "labels", "role", "roles"],
    "section": ["section", "sections"],
    "domain": ["domain", "corpus"],
}


def _fields(names: Sequence[object]) -> dict[str, int]:
    """The position of each field among these column names."""
    places = {canonical(name): place for place, name in reversed(list(enumerate(names)))}
    found = {
        field: [places[n] for n in known if n in places] for field, known in COLUMN_NAMES.items()
    }
    return {field: matches[0] for field, matches in found.items() if matches}


def _name(cell: object) -> object:
    """A label, section, domain or id; None for a gap."""
    if isinstance(cell, str):
        return None if cell.strip().lower() in GAP_MARKS else cell.strip()
    return cell


def _text(cell: object, article: Article) -> str:
    if isinstance(cell, list) and all(isinstance(word, str) for word in cell):
        return " ".join(cell)
    if isinstance(cell, list | dict):
        raise ValueError(f"Article {article.id!r} has {cell!r:.40} where a text should be.")
    return "" if is_missing(cell) else str(plain(cell))


def _add_listed(article: Article, row: dict[str, object]) -> None:
    """Add a row's sentences: texts beside lists of labels and sections, or records."""
    sentences = row["sentences"]
    if not isinstance(sentences, list):
        raise ValueError(
            f"The sentences of article {article.id!r} must be a list; give prose as 'text'."
        )

    def one_each(field: str) -> list[object]:
        values = row.get(field)
        values = values if isinstance(values, list) else [values] * len(sentences)
        if len(values) != len(sentences):
            raise ValueError(
                f"Article {article.id!r} has {len(values)} {field}s for {len(sentences)} "
                "sentences: give one for each, with null for a gap."
            )
        return values

    for cell, section, label in zip(sentences, one_each("section"), one_each("label"), strict=True):
        if isinstance(cell, dict):
            values = list(cell.values())
            own = {field: values[place] for field, place in _fields(list(cell)).items()}
            section, label = own.get("section", section), own.get("label", label)
            cell = own.get("text", own.get("sentence", cell))
        article.add(_text(cell, article), _name(section), _name(label))


def read_rows(table: Table, columns: Mapping[str, object], language: str) -> list[Article]:
    """The articles of a table, in order of first appearance; ``columns`` are the user's choice."""
    chosen = {field: find_column(table.columns, name, field) for field, name in columns.items()}
    fields = {k: at for k, at in _fields(table.columns).items() if at not in chosen.values()}
    if "text" in chosen:
        fields.pop("sentences", None)
        if any(isinstance(row[chosen["text"]], list) for row in table.sample):
            chosen["sentences"] = chosen.pop("text")
        elif canonical(table.columns[chosen["text"]]) == "sentence":
            chosen["sentence"] = chosen["text"]
    fields |= chosen
    if not fields.keys() & {"sentences", "sentence", "text"}:
        raise ValueError(
            f"No column is named sentences, sentence or text among {listing(table.columns)}: "
            "say which holds the text, with text=."
        )
    # Beside a text, a column named "sentence" only numbers the sentences.
    is_one_sentence = "sentence" in fields or "label" in fields
    column = next(fields[field] for field in ("sentences", "text", "sentence") if field in fields)
    is_abstract = canonical(table.columns[column]) in _ABSTRACT_NAMES
    articles: dict[tuple[str, Label], Article] = {}
    for number, cells in enumerate(table.select(list(fields.values()))):
        row = dict(zip(fields, cells, strict=True))
        name = plain(_name(row.get("article", row.get("id"))))
        is_listed = row.get("sentences") is not None
        # Sentences with no article named anywhere are one running text.
        runs_on = is_one_sentence and not is_listed and not fields.keys() & {"article", "id"}
        key = ("named", name) if name is not None else ("row", 0 if runs_on else number)
        article = articles.setdefault(key, Article(key[1]))
        if article.domain is None:
            article.domain = _name(row.get("domain"))
        if is_abstract and _name(row.get("section")) is None:
            row["section"] = "abstract"
        section, label = _name(row.get("section")), _name(row.get("label"))
        text = _text(row.get("text", row.get("sentence")), article)
        if is_listed:
            _add_listed(article, row)
        elif isinstance(label, list) and len(label) > 1:
            raise ValueError(
                f"Article {article.id!r} has several labels for one text: give its sentences as "
                "a list named 'sentences', with a label for each."
            )
        elif is_one_sentence and ("sentences" not in fields or label is not None):
            article.add(text, section, label)
        elif is_abstract:
            # Its own headings, such as "Methods:", stay in the text.
            for sentence in split_sentences(text, language):
                article.add(sentence, section)
        else:
            add_prose(article, text, language, section)
    return list(articles.values())
