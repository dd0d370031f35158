"""The posterior predictive check of the multinomial model (the thesis's Algorithm 1)."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import optimize, sparse

from jaxtext._checks import check_count
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import Label
from jaxtext.error_rates import inputs
from jaxtext.error_rates.text.replicates import discrepancies
from jaxtext.error_rates.text.validation import singly_labelled
from jaxtext.ops.dirichlet import dcm_log_probability


@dataclass(frozen=True, eq=False, repr=False)
class PredictiveCheck:
    """The error on real documents beside the error on documents drawn from the model.

    Attributes:
        table: A row for each length: how many ``documents`` are that long, the mean and spread
            over posterior draws of the ``observed`` and ``replicated`` errors, and the share of
            draws in which the replicate errs at least as often (``p_value``) or more often
            (``strict_p_value``). A small ``p_value`` says that the model does not fit.
        draws: Both errors for each length and posterior draw.
        classes: The classes compared.
        left_out: How many documents had no label, or several of those classes' labels.
    """

    table: pd.DataFrame
    draws: pd.DataFrame
    classes: np.ndarray
    left_out: int

    def __repr__(self) -> str:
        skipped = f"; {self.left_out:,} documents without exactly one label are left out"
        return (
            f"Posterior predictive check of {len(self.classes)} classes"
            f"{skipped if self.left_out else ''}\n{self.table.to_string(float_format='%.3g')}"
        )


def fit_word_prior(counts: np.ndarray) -> np.ndarray:
    """A vector prior: the classes' mean word frequencies, at the most probable total.

    Fitting every entry freely would centre the prior on a much larger class, with a total so high
    that the other classes became copies of it.
    """
    mean = (counts / counts.sum(1, keepdims=True)).mean(0)
    rows = sparse.coo_array(counts)

    def loss(log_total: float) -> float:
        return -dcm_log_probability(rows, mean * math.exp(log_total), ordered=True).sum()

    found = optimize.minimize_scalar(loss, bounds=(-5, 18), options={"xatol": 1e-2})
    return mean * math.exp(found.x)


def _only(corpus: Corpus, classes: Iterable[Label]) -> Corpus:
    """The documents of some classes, without their other labels."""
    wanted = [classes] if isinstance(classes, str) else list(classes)
    labels = [
        [label for label in (given if isinstance(given, tuple) else [given]) if label in wanted]
        for given in corpus.labels or [None] * len(corpus)
    ]
    present = {label for given in labels for label in given}
    for label in wanted:
        if label not in present:
            raise ValueError(f"The class {label!r} has no documents: check its spelling.")
    return corpus.replace(labels=labels)[np.array([bool(given) for given in labels], bool)]


def predictive_check(
    corpus: Corpus,
    classes: Iterable[Label] | None = None,
    *,
    lengths: ArrayLike = (1, 10, 50, 100, 200),
    num_draws: int = 500,
    beta: ArrayLike | None = None,
    seed: int = 0,
) -> PredictiveCheck:
    """Does a multinomial for each class describe this text?

    Each posterior draw of the word probabilities classifies the real documents, cut to a random
    subset of their tokens, and as many documents drawn from it. The real documents also gave the
    posterior, so the observed error is lower than that on new documents would be.

    Args:
        corpus: Labelled documents.
        classes: The labels to compare; by default all.
        lengths: Tokens to cut documents to. Shorter documents sit a length out, and a length that
            none reaches has a row of NaN.
        num_draws: Posterior draws.
        beta: Prior count per word, or a vector over the vocabulary; by default a vector is fitted.
        seed: Seed of the draws.
    """
    check_count("num_draws", num_draws, minimum=2)
    check_count("seed", seed, minimum=0, maximum=2**63 - 1)
    cuts = np.unique(inputs.read_lengths(lengths, "lengths"))
    if classes is not None and isinstance(corpus, Corpus):
        corpus = _only(corpus, classes)
    names, data, left_out = singly_labelled(corpus)
    reached = cuts[cuts <= data.lengths.max()]
    if len(reached) == 0:
        raise ValueError(
            f"No document has {cuts[0]:,} tokens; the longest has {data.lengths.max():,}: "
            "give shorter lengths."
        )
    if beta is None:
        prior = fit_word_prior(data.class_counts())
    else:
        # The words that never occur act as one word, with their priors added up.
        given = inputs.read_beta(beta, corpus.num_words)
        prior = np.append(given[data.words], np.delete(given, data.words).sum())
        data.counts.resize(len(data.labels), len(prior))
    observed, replicated = discrepancies(
        data, prior, reached, num_draws, np.random.default_rng(seed)
    )
    columns = {
        "observed": observed.mean(1),
        "observed_sd": observed.std(1, ddof=1),
        "replicated": replicated.mean(1),
        "replicated_sd": replicated.std(1, ddof=1),
        "p_value": (replicated >= observed - 1e-12).mean(1),
        "strict_p_value": (replicated > observed + 1e-12).mean(1),
    }
    table = pd.DataFrame(columns, reached).reindex(pd.Index(cuts, name="length"))
    table.insert(0, "documents", (data.lengths >= cuts[:, None]).sum(1))
    index = pd.MultiIndex.from_product([reached, range(num_draws)], names=["length", "draw"])
    draws = pd.DataFrame({"observed": observed.ravel(), "replicated": replicated.ravel()}, index)
    return PredictiveCheck(table, draws, names, left_out)
