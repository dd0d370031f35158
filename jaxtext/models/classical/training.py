"""Which documents Naive Bayes is trained on, and what those that were kept from it show."""

import numpy as np
from jaxtyping import Float, Int
from scipy import optimize, sparse, special

from jaxtext.corpus.corpus import Corpus
from jaxtext.ops.classifier import train
from jaxtext.ops.tables import frozen

NUM_FOLDS = 5
NO_FOLD = -1
MAX_CELLS = 2 * 10**8
# For calibration, chosen on the design classes of experiments.classical.few_labels.
_LENGTH_POWER = 0.6
_TAIL = 6.0
# The mean and standard deviation of the log scale, which carry a fit with very few labels.
_PRIOR = -0.4, 0.7


def class_members(corpus: Corpus) -> tuple[np.ndarray, sparse.csr_array]:
    """The sorted classes, and classes x documents with a 1 for each label of a document."""
    if corpus.labels is None or all(label is None for label in corpus.labels):
        raise ValueError(
            "This needs labelled documents, but the corpus has no labels: give them with labels=."
        )
    links = [
        (label, document)
        for document, labels in enumerate(corpus.labels)
        for label in (labels if isinstance(labels, tuple) else [labels])
        if label is not None
    ]
    labels, documents = zip(*links, strict=True)
    classes = sorted(dict.fromkeys(labels), key=lambda label: (isinstance(label, str), label))
    if len(classes) * corpus.num_words > MAX_CELLS:
        raise ValueError(
            f"{len(classes):,} classes x {corpus.num_words:,} words is more than the limit of "
            f"{MAX_CELLS:,}: check that the labels are classes and not ids, or lower max_words."
        )
    row = {label: number for number, label in enumerate(classes)}
    cells = [row[label] for label in labels], documents
    members = sparse.csr_array((np.ones(len(links)), cells), (len(classes), len(corpus)))
    textual = any(isinstance(label, str) for label in classes)
    return frozen(np.array(classes, object if textual else None)), members


def unlabelled_rows(members: sparse.csr_array) -> Int[np.ndarray, " unlabelled"]:
    return np.flatnonzero(members.sum(0) == 0)


def sole_labels(members: sparse.csr_array) -> Int[np.ndarray, " docs"]:
    """Each document's class, or -1 unless it has exactly one."""
    labels = np.arange(members.shape[0]) @ members
    return np.where(members.sum(0) == 1, labels, -1).astype(np.int64)


def label_folds(members: sparse.csr_array) -> Int[np.ndarray, " docs"]:
    """Deal the documents with one label to folds, class by class. A class's only one stays out."""
    labels = sole_labels(members)
    rows = np.flatnonzero((labels >= 0) & (members.sum(1)[labels] > 1))
    folds = np.full(len(labels), NO_FOLD)
    folds[rows[np.argsort(labels[rows], kind="stable")]] = np.arange(len(rows)) % NUM_FOLDS
    return folds


def held_out_scores(
    counts: sparse.csr_array, members: sparse.csr_array, held: np.ndarray, beta: float, rule: str
) -> Float[np.ndarray, "held classes"]:
    """Log joints of the documents of a mask, by the classifier of the others.

    A word that only they have is skipped, as it would be in a new document.
    """
    others = members * ~held
    known = np.flatnonzero(counts.sum(0) > (bags := counts[held]).sum(0))
    log_prior = np.log(others.sum(1) / others.sum())
    if not len(known):
        return np.tile(log_prior, (held.sum(), 1))
    urns = train((others @ counts).toarray()[:, known], beta, rule)
    return urns.log_likelihood(bags[:, known]) + log_prior


def cross_scores(
    counts: sparse.csr_array, members: sparse.csr_array, folds: np.ndarray, beta: float, rule: str
) -> Float[np.ndarray, "held classes"]:
    """``held_out_scores`` of every document that has a fold, in corpus order."""
    scores = np.empty((np.count_nonzero(folds != NO_FOLD), members.shape[0]))
    for fold in np.unique(folds[folds != NO_FOLD]):
        held = folds == fold
        scores[held[folds != NO_FOLD]] = held_out_scores(counts, members, held, beta, rule)
    return scores


def calibrated(
    scores: Float[np.ndarray, "docs classes"], lengths: Int[np.ndarray, " docs"], scale: float
) -> Float[np.ndarray, "docs classes"]:
    """Log probabilities that hold, from Naive Bayes's overconfident log joints.

    Words are not independent, so a class's gap to the best grows far too fast with a document's
    length. Gaps are divided by 1 + scale * length^0.6, and large ones count for less again. Classes
    keep their order, and an empty document keeps the class prior.
    """
    gaps, lengths = scores.max(1, keepdims=True) - scores, lengths[:, None]
    shrunk = _TAIL * np.log1p(gaps / (1 + scale * lengths**_LENGTH_POWER) / _TAIL)
    return special.log_softmax(-np.where(lengths > 0, shrunk, gaps), axis=1)


def fit_scale(
    scores: Float[np.ndarray, "docs classes"],
    lengths: Int[np.ndarray, " docs"],
    labels: Int[np.ndarray, " docs"],
) -> float:
    """The most probable scale, given the scores of labelled documents that were not trained on."""
    mean, deviation = _PRIOR

    def loss(log_scale: float) -> float:
        logs = calibrated(scores, lengths, np.exp(log_scale))[np.arange(len(labels)), labels]
        return ((log_scale - mean) / deviation) ** 2 / 2 - logs.sum()

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-10, 10)).x))
