"""Articles as a page, each sentence coloured by its label, as in Appendix E of Chambers (2013)."""

import itertools
from collections.abc import Iterator
from operator import itemgetter

import numpy as np

from jaxtext import storage
from jaxtext.corpus.sentences.places import Articles, Places, as_sentences, sentences_of
from jaxtext.models.core.base import Fit
from jaxtext.models.core.capabilities import LabelsSentences, offers
from jaxtext.report.page.evidence import Evidence, sentence_text, spelled_out
from jaxtext.report.page.headings import document_id
from jaxtext.report.page.values import TEMPLATES, Json, clipped

MAX_SENTENCES = 100_000
# Yellow, green, red, blue and violet; then steps of the golden angle.
_HUES = 48, 140, 4, 212, 285
_GOLDEN_ANGLE = 137.5


def _colours(num_labels: int, commonest: int) -> list[str]:
    """The commonest label is grey, so that the others stand out."""
    hues = itertools.chain(_HUES, itertools.count(_HUES[-1] + _GOLDEN_ANGLE, _GOLDEN_ANGLE))
    return [
        "hsl(0 0% 93%)" if row == commonest else f"hsl({next(hues) % 360:.0f} 85% 85%)"
        for row in range(num_labels)
    ]


def _articles(evidence: Evidence) -> Iterator[Json]:
    corpus = evidence.corpus
    for doc, rows in enumerate(itertools.pairwise(sentences_of(corpus).doc_offsets)):
        heading = document_id(corpus, doc, "Article")
        if not isinstance(corpus.ids[doc], str) and range(*rows):
            opening = clipped(sentence_text(corpus, rows[0]), 70)
            heading = opening if len(corpus) == 1 else f"{heading}: {opening}"
        runs = itertools.groupby(evidence.of(range(*rows)), itemgetter("section"))
        yield {"heading": heading, "sections": [(name, list(run)) for name, run in runs]}


def write_article(
    fit: Fit, articles: Articles, path: storage.PathLike, *, overwrite: bool = False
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
    evidence, shares = Evidence(fit, places.corpus), fit._label_shares()
    counts = np.bincount(evidence.labels, minlength=len(fit.labels))
    page = TEMPLATES.get_template("article.html").render(
        model=type(fit.model).__name__,
        roles=spelled_out(fit),
        colours=_colours(len(counts), len(counts) - 1 if shares is None else int(shares.argmax())),
        counts=counts.tolist(),
        articles=list(_articles(evidence)),
    )
    with storage.replacing(path, overwrite) as file:
        file.write(page.encode(errors="replace"))
