"""The posterior predictive check of the multinomial model (the thesis's Algorithm 1).

It compares the errors of posterior draws on real documents, and on replicates drawn from them. A
CPU takes one draw at a time, from NumPy. A GPU takes a batch, and returns only the errors.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from jaxtyping import Array, Float, Int, PRNGKeyArray
from numpy.typing import ArrayLike
from scipy import optimize, sparse, special

from jaxtext._checks import check_count
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import Label
from jaxtext.error_rates import devices, inputs
from jaxtext.error_rates.methods import simulation
from jaxtext.error_rates.text.validation import Labelled, losses, singly_labelled
from jaxtext.ops.classifier import TIE_TOLERANCE, Urns
from jaxtext.ops.random import log_gamma

# The stretches between cuts are short, and a longer stride would mostly take padding.
_GPU_STRIDE = 64
_MOST_DRAWS = 64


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
    """A vector prior: the classes' mean word frequencies, at the total that explains their gaps.

    Classes lie closer to their own mean than to the true one, so their likelihood about it would
    choose far too high a total. This uses the likelihood of how each word's tokens are split among
    the classes, which is Dirichlet-multinomial if the classes are equally large.
    """
    mean, cells = (counts / counts.sum(1, keepdims=True)).mean(0), sparse.coo_array(counts)
    shares, totals = counts.sum(1) / counts.sum(), counts.sum(0)
    # With unequal classes, this factor gives the split its true variance.
    spread = mean * (len(counts) - 1) / (1 - shares @ shares)

    def loss(log_total: float) -> float:
        weights = spread * math.exp(log_total)
        own = weights[cells.col] * shares[cells.row]
        parts = special.gammaln(cells.data) - special.betaln(own, cells.data)
        return (special.gammaln(totals) - special.betaln(weights, totals)).sum() - parts.sum()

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
    rng = np.random.default_rng(seed)
    observed, replicated = discrepancies(data, prior, reached, num_draws, rng)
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


class Shuffled(NamedTuple):
    """Shuffled documents, padded with empty ones to a bucket.

    One shuffle, read cyclically from a new shift in each draw, gives each a random subset.
    """

    tokens: Int[Array, " tokens"]
    starts: Int[Array, " docs"]
    lengths: Int[Array, " docs"]
    labels: Int[Array, " docs"]

    def words_at(self, shifts: Array, positions: Array) -> Array:
        return self.tokens[self.starts + (shifts + positions) % self.lengths.clip(1)]


class Draw(NamedTuple):
    """A posterior draw, with the scores that it has given so far to real and replicated text."""

    word_scores: Float[Array, "words classes"]
    cumulative: Float[Array, "classes words"]
    shifts: Int[Array, " docs"]
    seeds: Int[Array, " docs"]
    scores: Float[Array, "2 docs classes"]


def _padded(values: np.ndarray) -> Array:
    return jnp.asarray(devices.pad(values), jnp.int32)


@jax.jit
def _real_scores(docs: Shuffled, shifts: Array, word_scores: Array, first: int, stop: int) -> Array:
    scores = jnp.zeros((len(shifts), word_scores.shape[1]))
    words_at = partial(docs.words_at, shifts)
    return simulation.add_word_scores(scores, words_at, word_scores, first, stop, 1)


@partial(jax.jit, static_argnames="size")
def _posterior_draws(
    key: PRNGKeyArray, posterior: Array, log_prior: Array, docs: Shuffled, size: int
) -> Draw:
    """A batch of draws. Words of concentration zero are impossible."""
    phi_key, shift_key, seed_key = jax.random.split(key, 3)
    logs = log_gamma(phi_key, jnp.broadcast_to(posterior, (size, *posterior.shape)))
    log_phi = jax.nn.log_softmax(jnp.where(posterior > 0, logs, -jnp.inf))
    shape = size, len(docs.lengths)
    return Draw(
        log_phi.mT,
        jnp.cumsum(jnp.exp(log_phi), -1),
        jax.random.randint(shift_key, shape, 0, docs.lengths.clip(1), jnp.int32),
        jax.random.bits(seed_key, shape, jnp.uint64),
        jnp.broadcast_to(log_prior, (size, 2, len(docs.lengths), len(log_prior))),
    )


@partial(jax.jit, static_argnames="stride")
def _read_on(
    draws: Draw, docs: Shuffled, first: int, stop: int, stride: int
) -> tuple[Float[Array, "draws 2 docs classes"], Float[Array, "draws 2"]]:
    """The scores after a further stretch of tokens, and the errors on documents so long."""

    def replicated_at(draw: Draw, positions: Array) -> Array:
        # Bisection, since alias tables would have to be built for each draw.
        targets = simulation.uniforms_at(draw.seeds, positions) * draw.cumulative[docs.labels, -1]
        words, step = jnp.zeros(targets.shape, jnp.int32), len(draw.word_scores)
        while step := step // 2:
            below = draw.cumulative.at[docs.labels, words + step - 1].get(mode="promise_in_bounds")
            words += step * (below <= targets)
        return words

    def read(draw: Draw) -> Array:
        add = partial(simulation.add_word_scores, first=first, stop=stop, stride=stride)
        real = add(draw.scores[0], partial(docs.words_at, draw.shifts), draw.word_scores)
        replicated = add(draw.scores[1], partial(replicated_at, draw), draw.word_scores)
        return jnp.stack([real, replicated])

    scores = jax.vmap(read)(draws)
    best = scores.max(-1, keepdims=True)
    tied = scores >= best - TIE_TOLERANCE - 1e-14 * jnp.abs(best)
    wins = tied[..., jnp.arange(len(docs.labels)), docs.labels] / tied.sum(-1)
    return scores, jnp.mean(1 - wins, -1, where=docs.lengths >= stop)


@devices.float64()
def discrepancies(
    data: Labelled, beta: np.ndarray, cuts: np.ndarray, num_draws: int, rng: np.random.Generator
) -> np.ndarray:
    """(Observed, replicated) x cuts x draws: errors on documents cut to rising lengths."""
    lengths, size = data.lengths, len(data.labels)
    tokens = np.repeat(data.counts.indices, data.counts.data.astype(np.int64))
    tokens = tokens[np.argsort(np.repeat(np.arange(size), lengths) + rng.random(len(tokens)) / 2)]
    docs = Shuffled(*map(_padded, (tokens, np.cumsum(lengths) - lengths, lengths, data.labels)))
    posterior, log_prior = data.class_counts() + beta, np.log(data.sizes / size)
    stretches = list(zip([0, *map(int, cuts[:-1])], map(int, cuts), strict=True))
    if devices.on_gpu():
        return _in_batches(docs, posterior, log_prior, stretches, num_draws, rng)
    phi = devices.pad(np.zeros_like(posterior), smallest=1)
    errors = np.empty((2, len(cuts), num_draws))
    for draw in range(num_draws):
        phi[:, : posterior.shape[1]] = rng.standard_gamma(posterior)
        table, words = simulation.alias_table(phi), simulation.word_scores(Urns(phi, False))
        shifts = _padded(rng.integers(lengths.clip(1)))
        scores = np.tile(log_prior, (2, size, 1))
        for row, (first, stop) in enumerate(stretches):
            key = simulation.new_key(rng)
            real = _real_scores(docs, shifts, words, first, stop)
            replica = simulation.linear_scores(key, table, docs.labels, words, stop - first)
            scores += np.array([real, replica])[:, :size]
            long = lengths >= stop
            errors[:, row, draw] = [losses(s[long], data.labels[long]).mean() for s in scores]
    return errors


def _in_batches(
    docs: Shuffled,
    posterior: np.ndarray,
    log_prior: np.ndarray,
    stretches: list[tuple[int, int]],
    num_draws: int,
    rng: np.random.Generator,
) -> np.ndarray:
    concentration = jnp.asarray(devices.pad(posterior))
    num_scores = len(docs.labels) * len(log_prior)
    stride = min(simulation.token_stride(num_scores), _GPU_STRIDE)
    # The gamma sampler holds about eight arrays of its result's size.
    room = max(num_scores * stride, 8 * concentration.size)
    size = int(np.clip(devices.GPU_CELLS // room, 1, _MOST_DRAWS))
    batches = []
    for _ in range(0, num_draws, size):
        draws = _posterior_draws(simulation.new_key(rng), concentration, log_prior, docs, size)
        rows = []
        for first, stop in stretches:
            scores, errors = _read_on(draws, docs, first, stop, stride)
            draws = draws._replace(scores=scores)
            rows.append(errors)
        batches.append(jax.device_get(rows))
    return np.concatenate(batches, 1).transpose(2, 0, 1)[..., :num_draws]
