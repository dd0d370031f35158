"""Articles as a page, each sentence coloured by its label, as in Appendix E of Chambers (2013)."""

import itertools
from collections.abc import Iterator

import jinja2
import numpy as np
import regex

from jaxtext import storage
from jaxtext.corpus.sentences.placeholders import PLACEHOLDERS, spans
from jaxtext.corpus.sentences.places import Articles, Places, as_sentences
from jaxtext.models.core.capabilities import Fitted, LabelsSentences, offers
from jaxtext.report.page.passages import sentence_text
from jaxtext.report.page.values import Json, asset

MAX_SENTENCES = 100_000
# Yellow, green, red, blue and violet; then steps of the golden angle.
_HUES = 48, 140, 4, 212, 285
_GOLDEN_ANGLE = 137.5


def _pieces(text: str, reasons: list[str]) -> Iterator[tuple[str, bool]]:
    """A sentence in stretches, each with whether it is part of a reason for its label."""
    marked = np.zeros(len(text), bool)
    phrases = [[word for word in reason.split() if word not in PLACEHOLDERS] for reason in reasons]
    for words in filter(None, phrases):
        pattern = r"\b" + r"\W{1,5}".join(map(regex.escape, words)) + r"\b"
        for match in regex.finditer(pattern, text, regex.IGNORECASE):
            marked[slice(*match.span())] = True
    named = {word for reason in reasons for word in reason.split()}
    for name, span in spans(text):
        marked[span] |= name in named
    bounds = [0, *(np.flatnonzero(np.diff(marked)) + 1).tolist(), len(text)] if text else []
    return ((text[start:stop], bool(marked[start])) for start, stop in itertools.pairwise(bounds))


def _colours(num_labels: int, commonest: int) -> list[str]:
    """The commonest label is grey, so that the others stand out."""
    hues = itertools.chain(_HUES, itertools.count(_HUES[-1] + _GOLDEN_ANGLE, _GOLDEN_ANGLE))
    return [
        "hsl(0 0% 93%)" if row == commonest else f"hsl({next(hues) % 360:.0f} 85% 85%)"
        for row in range(num_labels)
    ]


def _articles(fit: LabelsSentences, original: Places, chances: np.ndarray) -> Iterator[Json]:
    corpus, sentences, labels = original.corpus, original.sentences, chances.argmax(1)
    reasons = fit._reasons(fit._places(corpus), labels)

    def sentence(row: int) -> Json:
        ranked = np.argsort(-chances[row], kind="stable")[:3]
        return {
            "pieces": list(_pieces(sentence_text(corpus, row), reasons[row])),
            "colour": int(labels[row]),
            "label": fit.labels[labels[row]],
            "chance": f"{chances[row].max():.0%}",
            "others": ", ".join(f"{fit.labels[k]} {chances[row, k]:.0%}" for k in ranked),
            "reasons": reasons[row],
            "given": sentences.labels[row],
        }

    for name, (first, stop) in zip(
        corpus.ids, itertools.pairwise(sentences.doc_offsets), strict=True
    ):
        runs = itertools.groupby(range(first, stop), sentences.sections.__getitem__)
        yield {"id": name, "sections": [(key, list(map(sentence, rows))) for key, rows in runs]}


def write_article(
    fit: Fitted, articles: Articles, path: storage.PathLike, *, overwrite: bool = False
) -> None:
    """Write one self-contained page that shows each sentence's label and the words behind it.

    Args:
        fit: A fit that labels sentences.
        articles: Whatever its ``predict`` takes. Labels that they already have are shown too.
        path: The HTML file to write.
        overwrite: Whether an existing file may be replaced.
    """
    if not offers(fit, LabelsSentences):
        raise TypeError(
            f"A {type(fit).__name__} does not label sentences: give a fit of RoleTagger, say."
        )
    storage.check_writable(path, overwrite)
    places = Places(as_sentences(articles))
    if len(places) > MAX_SENTENCES:
        raise ValueError(
            f"A page holds at most {MAX_SENTENCES:,} sentences, not {len(places):,}: choose "
            "some articles, or write a table."
        )
    chances = fit.predict(places.corpus)[list(fit.labels)].to_numpy(float)
    counts = np.bincount(chances.argmax(1), minlength=len(fit.labels))
    shares = fit._label_shares()
    colours = _colours(len(counts), len(counts) - 1 if shares is None else int(shares.argmax()))
    source = asset("article.html")
    page = jinja2.Template(source, autoescape=True, trim_blocks=True).render(
        model=type(fit.model).__name__,
        legend=list(zip(fit.labels, colours, counts.tolist(), strict=True)),
        articles=list(_articles(fit, places, chances)),
    )
    with storage.replacing(path, overwrite) as file:
        file.write(page.encode(errors="replace"))
