"""What embeddings add to LDA: each document's main topic, which its features and words follow."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from jaxtext._warnings import warn
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.run import Arrays, Run
from jaxtext.models.core.base import check_stored
from jaxtext.ops.cpu.threads import serial_blas
from jaxtext.samplers.held_out.fixed_topics import MainTopics
from jaxtext.samplers.start.samples import Sizes
from jaxtext.samplers.sweep.centres import Groups, log_odds
from jaxtext.samplers.sweep.cpu.row_priors import groups
from jaxtext.samplers.sweep.settings import (
    FEATURE_PRECISION,
    MAIN_COUNT_MEAN,
    PseudoCounts,
    assignment_dtype,
    random_assignments,
)

if TYPE_CHECKING:
    from jaxtyping import Array

# Of a cluster's word lift, as powers of the number of topics, which is the most that it can be.
_LIFT_TO_START, _LIFT_BY_CHANCE = 0.15, 0.05
_TOKENS_TO_TELL = 2000
# The words follow the main topics if those add this much, as a share of alpha's total.
_FOLLOWED = 0.25
_SMALL_COUNT = 1e-3


def with_features(corpus: Corpus, num_topics: int) -> Corpus:
    """The corpus, with any embeddings reduced for this many topics."""
    known = corpus._features
    if corpus.embeddings is None or (known and known.num_topics == num_topics):
        return corpus
    if not corpus.embeddings.any():
        raise ValueError("Every embedding is zeros: give real ones, or replace(embeddings=None).")
    from jaxtext.models.topics.reduction import reduce

    return replace(corpus, _features=reduce(corpus.embeddings, num_topics))


def clustered_assignments(
    corpus: Corpus, sizes: Sizes, pseudo: PseudoCounts | None, seeds: np.ndarray
) -> np.ndarray | None:
    """Chains x tokens, each in its document's cluster; or None if those say too little of words."""
    from jaxtext.samplers.start.main_topics import first_main_topics, word_lift

    assert corpus._features is not None
    size, features = sizes.topics, corpus._features.values
    with serial_blas():
        found = [first_main_topics(corpus, features, sizes, pseudo, seeds[0], 0)]
        if (lift := word_lift(corpus, found[0], size)) >= size**_LIFT_TO_START:
            for chain in range(1, len(seeds)):
                found.append(
                    first_main_topics(corpus, features, sizes, pseudo, seeds[chain], chain)
                )
            return np.array(found, assignment_dtype(size)).repeat(corpus.lengths, axis=1)
    if size > 1 and lift < size**_LIFT_BY_CHANCE and corpus.num_tokens >= _TOKENS_TO_TELL:
        warn(
            "The embeddings say little of the documents' words, so the topics come from the "
            "words: check that the rows are in the documents' order."
        )
    return None


def following(
    assignments: np.ndarray, corpus: Corpus, seeds: np.ndarray, num_topics: int
) -> np.ndarray:
    """Chains x documents: the topic of a token in each, or any for one that has none."""
    drawn = random_assignments(seeds, len(corpus), num_topics)
    filled = corpus.lengths > 0
    drawn[:, filled] = assignments[:, corpus.offsets[:-1][filled]]
    return drawn


def apart_from_words(corpus: Corpus, seeds: np.ndarray, num_topics: int) -> Arrays:
    """First main topics that the words do not follow, unless the chains find that they should."""
    counts = np.full(len(seeds), _SMALL_COUNT, np.float32)
    return {"main_topics": random_assignments(seeds, len(corpus), num_topics), "main_count": counts}


def check_stored_draws(corpus: Corpus, run: Run, num_topics: int) -> None:
    if corpus._features is None:
        raise ValueError("it has main topics, but no features")
    for draw in (run.state, *run.saved_draws):
        check_stored(draw["main_topics"], (run.num_chains, len(corpus)), below=num_topics)
        check_stored(draw["main_count"], (run.num_chains,))
        if draw["main_count"].min() < 0:
            raise ValueError("a prior is negative")


def of_new_documents(
    corpus: Corpus, draws: list[Arrays], features: np.ndarray | None = None
) -> MainTopics | None:
    """From one chain's draws, in its own numbers. Without features, for any document."""
    if corpus._features is None:
        return None
    added = float(np.mean([draw["main_count"] for draw in draws]))
    values, size = corpus._features.values, len(draws[0]["alpha"])
    found = [groups(draw["main_topics"], values, size) for draw in draws]
    mean = Groups(*(np.mean(part, axis=0) for part in zip(*found, strict=True)))
    log_shares = np.log((mean.docs + 1) / (len(corpus) + size))
    if features is None:
        return MainTopics(log_shares, added)
    return MainTopics(log_odds(np, features, mean.centres(), log_shares), added)


def chances(
    alpha: np.ndarray, main: MainTopics | None, mixtures: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """Documents x topics: the chance of each main topic; or the mixtures, if words ignore those.

    In a long text the topic of general words often has the largest share, but is not the main one.
    """
    from scipy.special import betaln, softmax

    if main is None or main.added < _FOLLOWED * alpha.sum(-1).mean():
        return mixtures
    gains = betaln(alpha, main.added) - betaln(alpha + mixtures * lengths[:, None], main.added)
    # The mixtures decide once the likely main topics have been dropped.
    return softmax(main.log_odds + gains, axis=1) + 1e-6 * mixtures


def sample_mixtures(features: np.ndarray, priors: "Array") -> "Array":
    """Inside a program: the documents' mixtures, with their main topics summed out."""
    import jax
    import jax.numpy as jnp
    import numpyro
    import numpyro.distributions as dist

    (num_docs, size), num_topics, scale = features.shape, priors.shape[-1], FEATURE_PRECISION**-0.5
    shares = numpyro.sample("main_shares", dist.Dirichlet(jnp.ones(num_topics)))
    centres = numpyro.sample(
        "centres", dist.Normal(0, scale).expand((num_topics, size)).to_event(2)
    )
    added = numpyro.sample("main_count", dist.Exponential(1 / MAIN_COUNT_MEAN))
    logs = dist.Normal(centres, scale).log_prob(features[:, None]).sum(2)
    logs = jnp.log(shares) + logs * features.any(1, keepdims=True)
    numpyro.factor("features", jax.nn.logsumexp(logs, axis=1).sum())
    rows = jnp.broadcast_to(priors, (num_docs, num_topics))[:, None] + added * jnp.eye(num_topics)
    mixture = dist.MixtureSameFamily(dist.Categorical(logits=logs), dist.Dirichlet(rows))
    with numpyro.plate("documents", num_docs):
        return numpyro.sample("doc_topic", mixture)
