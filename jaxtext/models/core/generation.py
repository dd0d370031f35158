"""What the NumPyro programs and ``simulate`` share."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from jaxtext._checks import check_count
from jaxtext.corpus.corpus import Corpus

if TYPE_CHECKING:
    from jaxtyping import Array, Float, Int


class Program(Protocol):
    """A NumPyro model function. With ``observed=False`` it draws the words instead."""

    def __call__(self, observed: bool = True) -> None: ...


def sample_rows(site: str, plate: str, prior: np.ndarray | Array) -> Array:
    """Inside a program: Dirichlet draws along the last axis, with the first axis as a plate."""
    import numpyro
    import numpyro.distributions as dist

    with numpyro.plate(plate, len(prior)):
        # JAX remembers an array's precision, and the NUTS check may have used this one in 64 bits.
        return numpyro.sample(site, dist.Dirichlet(prior.copy()).to_event(prior.ndim - 2))


def sample_words(
    probabilities: Float[Array, "tokens words"], corpus: Corpus, observed: bool
) -> None:
    """Inside a program: the site ``words``, from each token's probabilities."""
    import numpyro
    import numpyro.distributions as dist

    with numpyro.plate("tokens", corpus.num_tokens):
        words = corpus.words if observed else None
        numpyro.sample("words", dist.Categorical(probabilities), obs=words)


def generator(seed: int) -> np.random.Generator:
    check_count("seed", seed, minimum=0, maximum=2**32 - 1)
    return np.random.default_rng(seed)


def draw_from_rows(
    rng: np.random.Generator, weights: Float[np.ndarray, "rows n"], rows: Int[np.ndarray, " draws"]
) -> Int[np.ndarray, " draws"]:
    """For each of ``rows``, a column in proportion to that row's weights."""
    totals = weights.cumsum(1, dtype=np.float64)
    # With row r spanning r to r + 1, one search serves all the rows.
    edges = totals / totals[:, -1:] + np.arange(len(weights))[:, None]
    points = np.minimum(rows + rng.random(len(rows)), np.nextafter(rows + 1.0, 0))
    return np.searchsorted(edges.ravel(), points, side="right") % weights.shape[1]


def with_words(corpus: Corpus, words: np.ndarray) -> Corpus:
    """The same documents with other words, and so without their texts."""
    sentences = None if corpus.sentences is None else replace(corpus.sentences, texts=None)
    return replace(corpus, words=words, texts=None, sentences=sentences)
