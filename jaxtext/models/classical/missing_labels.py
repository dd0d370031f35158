"""Sampling the missing labels, and testing whether they help."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int
from scipy import sparse

from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.driver import advance
from jaxtext.inference.hosted import HostedChains, start_seeds
from jaxtext.inference.memory import check_memory
from jaxtext.inference.run import Arrays, Run, Schedule
from jaxtext.models.classical import training
from jaxtext.models.classical.training import NO_FOLD, held_out_scores, unlabelled_rows
from jaxtext.models.core.base import check_stored
from jaxtext.ops.tables import frozen, normalised
from jaxtext.ops.vectors import k_means, unit_rows
from jaxtext.samplers.classical import cpu_labels
from jaxtext.samplers.classical.cpu_labels import ALPHA, UNKNOWN, Bags, Data, State
from jaxtext.samplers.host_kernel import HostKernel
from jaxtext.storage import Record

_RIDGE = 0.3


class Sampled(NamedTuple):
    """What a fit keeps of its chains.

    Attributes:
        shares: The share of the draws in which each unlabelled document had each class.
        scores: Log joints of the documents of ``label_folds``, from chains that lacked the label.
        used: Whether the classifier is trained on the sampled labels.
    """

    shares: Float[np.ndarray, "unlabelled classes"]
    scores: Float[np.ndarray, "held classes"]
    used: bool

    @classmethod
    def from_record(cls, record: Record, members: sparse.csr_array) -> "Sampled":
        shares, scores, num_classes = record["shares"], record["scores"], members.shape[0]
        check_stored(shares, (len(unlabelled_rows(members)), num_classes), name="shares")
        num_held = int(np.sum(training.label_folds(members) != NO_FOLD))
        check_stored(scores, (num_held, num_classes), name="scores")
        if (shares < 0).any() or not np.allclose(shares.sum(1), 1, atol=1e-3):
            raise ValueError("shares are not probabilities")
        return cls(frozen(shares), frozen(scores), bool(record["used"]))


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


def _run(kernel: HostKernel, data: Data, run: Run, progress: bool | None) -> Arrays:
    run = advance(partial(HostedChains, kernel, data), run, progress=progress)
    if run.sweeps_done < run.schedule.num_sweeps:
        raise KeyboardInterrupt
    return run.means


def _hurts(plain: np.ndarray, with_sampled: np.ndarray) -> bool:
    """Whether sampled labels lose more documents than they win, by over 1.5 standard errors."""
    lost, won = np.sum(plain & ~with_sampled), np.sum(with_sampled & ~plain)
    return bool(lost - won > 1.5 * np.sqrt(lost + won))


class Sampler(NamedTuple):
    """A model's settings, with the documents that it is to label."""

    corpus: Corpus
    members: sparse.csr_array
    subclasses: int
    beta: float
    rule: str

    def _data(self, known: np.ndarray) -> Data:
        bags = Bags.of(self.corpus.counts()[label_rows(self.members)[0]])
        bounds = subclass_bounds(self.members, self.subclasses)
        return Data(bags, known, bounds, self.corpus.num_words, float(self.beta))

    def _check_size(self, num_chains: int) -> None:
        num_classes, num_words = self.members.shape[0], self.corpus.num_words
        per_chain = 4 * num_classes * (self.subclasses * num_words + 3 * len(self.corpus))
        advice = "lower subclasses, num_chains or max_words, or merge classes"
        check_memory(0, advice, per_chain=per_chain, num_chains=num_chains, on_host=True)

    def sample(
        self,
        places: Callable[[], np.ndarray],
        num_chains: int,
        schedule: Schedule,
        seed: int,
        progress: bool | None,
    ) -> Sampled:
        """Run the chains, and one more for each fold, which is not told that fold's labels."""
        members, folds = self.members, training.label_folds(self.members)
        documents, labels = label_rows(members)
        hidden = [folds == fold for fold in range(folds.max() + 1)]
        self._check_size(num_chains + len(hidden))
        tests = [np.where(held[documents], UNKNOWN, labels) for held in hidden]
        data = self._data(np.array([labels] * num_chains + tests))
        points, seeds = places()[documents], start_seeds(seed, len(data.known))
        draws = [
            first_draw(points, known, data.bounds, np.random.default_rng(own))
            for known, own in zip(data.known, seeds, strict=True)
        ]
        run = Run(seed, schedule, {}, {"assignments": np.array(draws)})
        shares = _run(cpu_labels.KERNEL, data, run, progress)["doc_class"][:, labels == UNKNOWN]

        counts, tested = self.corpus.counts(), folds != NO_FOLD
        scores = training.cross_scores(counts, members, folds, self.beta, self.rule)
        truth = training.sole_labels(members)[tested]
        plain = scores.argmax(1) == truth
        for held, own in zip(hidden, shares[num_chains:], strict=True):
            whole = completed(members, own)
            scores[held[tested]] = held_out_scores(counts, whole, held, self.beta, self.rule)
        used = not _hurts(plain, scores.argmax(1) == truth)
        return Sampled(frozen(shares[:num_chains].mean(0)), frozen(scores), used)

    def program_means(self) -> Arrays:
        """The means of the program's sites, over so many draws that NUTS's error swamps theirs."""
        labels, num_chains = label_rows(self.members)[1], 64
        data = self._data(np.tile(labels, (num_chains, 1)))
        draws = data.bounds[data.known.clip(0)]
        run = Run(0, Schedule(1600, 100, 1), {}, {"assignments": draws})
        means = _run(cpu_labels.KERNEL._replace(means=_site_means), data, run, False)
        return {name: mean.mean(0) for name, mean in means.items()}


def _site_means(state: State, data: Data) -> Arrays:
    shares = normalised(state.documents + ALPHA)
    joint = shares[..., None] * normalised(state.word_counts.swapaxes(1, 2) + data.beta)
    joint = np.add.reduceat(joint, data.bounds[:-1], axis=1)
    return {"class_share": joint.sum(2), "class_and_word": joint}
