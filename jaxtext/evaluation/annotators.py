"""How far annotators agree on the labels of the same sentences."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import Labels, as_label, is_list
from jaxtext.corpus.sentences.places import codes, sentences_of
from jaxtext.evaluation.labels import over_articles


def _by_article(annotation: Corpus | Iterable[object]) -> list[list[Labels]]:
    if isinstance(annotation, Corpus):
        sentences = sentences_of(annotation)
        spans = map(slice, sentences.doc_offsets[:-1], sentences.doc_offsets[1:])
        return [list(sentences.labels[span]) for span in spans]
    if not is_list(annotation):
        raise TypeError("Each annotator's labels must be a Corpus, or a list for each article.")
    return [list(map(as_label, entry if is_list(entry) else [entry])) for entry in annotation]


def annotator_agreement(
    annotations: Iterable[Corpus | Iterable[object]], *, num_resamples: int = 1000, seed: int = 0
) -> pd.DataFrame:
    """The observed agreement, and the fixed-marginal (Fleiss) and free-marginal kappas.

    Args:
        annotations: For each annotator a corpus of the same sentences, or a list of labels for
            each article. A sentence counts if at least two annotators labelled it.
        num_resamples: Resamples of the articles, for the intervals.
        seed: Fixes the resamples.

    Returns:
        The rows ``agreement``, ``fixed_kappa`` and ``free_kappa``, each with its ``value`` and a
        95% interval from ``low`` to ``high``.
    """
    annotators = list(map(_by_article, annotations))
    sizes = {tuple(map(len, articles)) for articles in annotators}
    if len(annotators) < 2 or len(sizes) > 1:
        raise ValueError(
            "Agreement needs two or more annotators with the same sentences in the same order: "
            "use None for a sentence that one did not label."
        )
    flat = [[label for article in articles for label in article] for articles in annotators]
    labels = list(dict.fromkeys(label for row in flat for label in row if label is not None))
    votes = np.sum([codes(row, labels)[:, None] == np.arange(len(labels)) for row in flat], axis=0)
    shared = votes.sum(1) > 1
    if not shared.any():
        raise ValueError("No sentence has labels from two annotators: check the annotations.")
    votes, voters = votes[shared], votes[shared].sum(1)
    agreeing = (votes * (votes - 1)).sum(1) / (voters * (voters - 1))

    def statistic(weights: np.ndarray) -> np.ndarray:
        observed = weights @ agreeing / weights.sum()
        marginals = weights @ votes / (weights @ voters)
        chance = np.array([marginals @ marginals, 1 / len(labels)])
        return np.append(observed, (observed - chance) / np.where(chance < 1, 1 - chance, np.nan))

    lengths = sizes.pop()
    articles = np.repeat(np.arange(len(lengths)), lengths)[shared]
    index = pd.Index(["agreement", "fixed_kappa", "free_kappa"], name="score")
    return over_articles(statistic, articles, index, num_resamples, seed)
