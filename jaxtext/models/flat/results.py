"""What a fit of LDA or Author-Topic makes of its run."""

from functools import partial
from typing import Any, TypeVar

import numpy as np

from jaxtext import mapped
from jaxtext.analysis.blocks import put, taken
from jaxtext.analysis.curation import Curation
from jaxtext.analysis.stability import warn_of_poor_matches
from jaxtext.analysis.topics import Chain, Draw, Topics
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.run import Arrays
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.models.flat.model import FlatTopicModel
from jaxtext.ops.tables import frozen, normalised
from jaxtext.samplers.sweep.settings import PseudoCounts

FlatFit = TopicFit[Any]
FlatFitT = TypeVar("FlatFitT", bound=FlatFit)


def topics_of(fit: FlatFit) -> Topics:
    """Views of the run's arrays, which only keywords make it copy."""
    model: FlatTopicModel[Any] = fit.model
    run, names, priors = fit._run, model._topic_names(), partial(model._document_priors, fit.corpus)
    chains, hidden = {}, model._hidden_counts(fit.corpus)
    for chain in range(run.num_chains):
        means = run.means_of(chain)
        draws = [Draw(own["assignments"], partial(priors, own)) for own in run.draws_of(chain)]
        topic_word = (
            means["topic_word"] if hidden is None else _by_tokens(fit.corpus, means, hidden)
        )
        tables = topic_word, means["doc_topic"], means["topic_share"]
        chains[chain] = Chain(*tables, partial(model._mean_priors, fit.corpus, run, chain), draws)
    return Topics(
        corpus=fit.corpus,
        chains=chains,
        curation=fit._curation or Curation.plain(run.best_chain, int(model.num_topics), names),
        chosen=fit._chosen_chain,
        num_named=len(names),
        formula=model.get_params().get("prevalence"),
        own_mixtures=model._num_mixtures(fit.corpus) == len(fit.corpus),
        uses_vectors="main_topics" in run.state,
        earlier=fit._earlier,
    )


def _by_tokens(corpus: Corpus, means: Arrays, hidden: PseudoCounts) -> np.ndarray:
    """A chain's topics, without the keywords' prior counts."""
    sizes = means["topic_share"] * corpus.num_tokens + corpus.num_words * means["beta"]
    counts = means["topic_word"] * (sizes + hidden.totals(len(sizes)))[:, None]
    counts[hidden.topics, hidden.words] -= hidden.counts
    return normalised(counts.clip(means["beta"]))


def alpha(fit: FlatFit) -> np.ndarray:
    """The prior count of each topic: its posterior mean, if learned."""
    sampled = fit._topics.aligned(fit._run.means["alpha"][fit._chain].astype(np.float64))
    return frozen(fit._topics.curation.sums(sampled))


def assignments(fit: FlatFit) -> np.ndarray:
    """Chains x tokens: each token's topic after the last sweep, in corpus order.

    A dropped topic is -1. Warns of topics that have no good counterpart in some chain.
    """
    topics = fit._topics
    overlap = np.min([topics.overlap(chain) for chain in topics.chains], axis=0)
    warn_of_poor_matches(overlap, "Some chain has", "fit.topics()")
    numbers = topics.curation.numbers[np.argsort([topics.order(c) for c in topics.chains])]
    sampled = fit._run.state["assignments"]
    shown = mapped.zeros(sampled.shape, numbers.dtype)
    for chain, own in enumerate(numbers):
        for span in mapped.spans(sampled.shape[1], 8):
            put(shown[chain], span, own[taken(sampled[chain], span)])
    return frozen(shown)
