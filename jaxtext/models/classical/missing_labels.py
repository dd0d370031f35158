"""Sampling the missing labels, and testing whether they help."""

from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.driver import advance
from jaxtext.inference.hosted import HostedChains
from jaxtext.inference.run import Arrays, Run, Schedule
from jaxtext.models.classical import training
from jaxtext.models.classical.training import NO_FOLD, held_out_scores, unlabelled_rows
from jaxtext.models.core.base import check_stored
from jaxtext.ops.tables import frozen, normalised
from jaxtext.ops.vectors import k_means, unit_rows
from jaxtext.samplers.classical import cpu_labels
from jaxtext.samplers.classical.cpu_labels import ALPHA, UNKNOWN, Bags, Data, State
from jaxtext.storage import Record

_RIDGE = 0.3


class Sampled(NamedTuple):
    """What a fit keeps of its chains.

    Attributes:
        shares: The share of the draws in which each unlabelled document had each class.
        scores: Log joints of the documents of ``label_folds``, from chains that lacked the label.
        used: Whether the classifier is trained on the sampled labels.
        run: The chains, of which the last are those of the folds. Format 2 did not keep them.
    """

    shares: Float[np.ndarray, "unlabelled classes"]
    scores: Float[np.ndarray, "held classes"]
    used: bool
    run: Run | None

    @classmethod
    def from_record(cls, record: Record, members: sparse.csr_array) -> "Sampled":
        shares, scores, num_classes = record["shares"], record["scores"], members.shape[0]
        check_stored(shares, (len(unlabelled_rows(members)), num_classes), name="shares")
        num_held = int(np.sum(training.label_folds(members) != NO_FOLD))
        check_stored(scores, (num_held, num_classes), name="scores")
        if (shares < 0).any() or not np.allclose(shares.sum(1), 1, atol=1e-3):
            raise ValueError("shares are not probabilities")
        run = Run.from_record(record["run"]) if "run" in record else None
        return cls(frozen(shares), frozen(scores), bool(record["used"]), run)

    def to_record(self) -> Record:
        record = self._asdict()
        run = record.pop("run")
        return record | ({"run": run.to_record()} if run else {})


def label_rows(members: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The document and class of each label, and then of each document without one."""
    (labels, documents), missing = members.nonzero(), unlabelled_rows(members)
    return np.r_[documents, missing], np.r_[labels, np.full(len(missing), UNKNOWN)]


def subclass_bounds(members: sparse.csr_array, subclasses: int) -> np.ndarray:
    """Where each class's subclasses begin. It has one, and a part of the rest by its labels.

    Spare subclasses of a rare class would take over subjects of the common ones.
    """
    spare = (subclasses - 1) * members.shape[0] * normalised(members.sum(1))
    return np.r_[0, np.cumsum(1 + spare.round().astype(np.int64))]


def completed(members: sparse.csr_array, shares: np.ndarray) -> sparse.csr_array:
    """Classes x documents, with each unlabelled document shared out among the classes."""
    rows, labels = shares.nonzero()
    places = labels, unlabelled_rows(members)[rows]
    return members + sparse.csr_array((shares[rows, labels], places), members.shape)


def first_draw(
    places: Float[np.ndarray, "rows dimensions"],
    known: Int[np.ndarray, " rows"],
    bounds: np.ndarray,
    rng: np.random.Generator,
) -> Int[np.ndarray, " rows"]:
    """Classes by nearness to the labelled documents, each cut into subclasses by k-means.

    A chain stays near its start, and a few labels place a class far better in a space of few
    dimensions than among all the words. Ridge regression suits unequal classes, and the cosine to
    a class's mean suits very few labels, so their scores are added.
    """
    centred, given = places - places.mean(0), known != UNKNOWN
    points, targets = centred[given], known[given, None] == np.arange(len(bounds) - 1)
    gram = points.T @ points + _RIDGE * np.eye(places.shape[1])
    slopes = np.linalg.solve(gram, points.T @ (targets - targets.mean(0)))
    scores = centred @ (slopes + unit_rows(targets.T @ points).T) + targets.mean(0)
    classes = np.where(given, known, scores.argmax(1))
    draw = bounds[classes]
    for label, size in enumerate(np.diff(bounds)):
        if len(rows := np.flatnonzero(classes == label)):
            draw[rows] += k_means(places[rows], places[rng.permutation(rows)[:size]])[0]
    return draw


def _hurts(plain: np.ndarray, with_sampled: np.ndarray) -> bool:
    """Whether sampled labels lose more documents than they win, by over 1.5 standard errors."""
    lost, won = np.sum(plain & ~with_sampled), np.sum(with_sampled & ~plain)
    return bool(lost - won > 1.5 * np.sqrt(lost + won))


def num_folds(members: sparse.csr_array) -> int:
    return int(training.label_folds(members).max()) + 1


def known_labels(members: sparse.csr_array, num_chains: int) -> Int[np.ndarray, "chains rows"]:
    """What each chain is told. The last are one for each fold, and lack that fold's labels."""
    documents, labels = label_rows(members)
    hidden = np.arange(num_chains)[:, None] - (num_chains - num_folds(members))
    folds = training.label_folds(members)[documents]
    return np.where((folds == hidden) & (hidden >= 0), UNKNOWN, labels).astype(np.int32)


def kernel_data(corpus: Corpus, subclasses: int, beta: float) -> Data:
    members = training.class_members(corpus)[1]
    bags = Bags.of(corpus.counts()[label_rows(members)[0]])
    return Data(bags, subclass_bounds(members, subclasses), corpus.num_words, float(beta))


def check_run(run: Run, members: sparse.csr_array, subclasses: int) -> None:
    known, size = known_labels(members, run.num_chains), subclass_bounds(members, subclasses)[-1]
    check_stored(run.means["doc_class"], (*known.shape, members.shape[0]), name="doc_class")
    check_stored(run.state["assignments"], known.shape, below=size, name="assignments")
    if run.num_chains <= num_folds(members) or not np.array_equal(run.state["known"], known):
        raise ValueError("its chains do not suit its labels")


def summarised(run: Run, corpus: Corpus, beta: float, rule: str) -> Sampled:
    """The chains' labels, and whether those of the folds show that they help."""
    members, counts = training.class_members(corpus)[1], corpus.counts()
    folds, first = training.label_folds(members), run.num_chains - num_folds(members)
    shares, tested = run.means["doc_class"][:, members.nnz :], folds != NO_FOLD
    scores = training.cross_scores(counts, members, folds, beta, rule)
    truth = training.sole_labels(members)[tested]
    plain = scores.argmax(1) == truth
    for fold, own in enumerate(shares[first:]):
        held = folds == fold
        scores[held[tested]] = held_out_scores(counts, completed(members, own), held, beta, rule)
    used = not _hurts(plain, scores.argmax(1) == truth)
    return Sampled(frozen(shares[:first].mean(0)), frozen(scores), used, run)


def program_means(data: Data, members: sparse.csr_array) -> Arrays:
    """The means of the program's sites, over so many draws that NUTS's error swamps theirs."""
    known = np.tile(label_rows(members)[1], (64, 1))
    draws = {"assignments": data.bounds[known.clip(0)], "known": known}
    chains = partial(HostedChains, cpu_labels.KERNEL._replace(means=_site_means), data)
    run = advance(chains, Run(0, Schedule(1600, 100, 1), {}, draws), progress=False)
    if run.sweeps_done < run.schedule.num_sweeps:
        raise KeyboardInterrupt
    return {name: mean.mean(0) for name, mean in run.means.items()}


def _site_means(state: State, data: Data) -> Arrays:
    shares = normalised(state.documents + ALPHA)
    joint = shares[..., None] * normalised(state.word_counts.swapaxes(1, 2) + data.beta)
    joint = np.add.reduceat(joint, data.bounds[:-1], axis=1)
    return {"class_share": joint.sum(2), "class_and_word": joint}
