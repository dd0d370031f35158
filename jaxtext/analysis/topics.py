"""The one value that a fit hands over for analysis."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from jaxtext import mapped
from jaxtext.analysis.alignment import GOOD_OVERLAP, match
from jaxtext.analysis.blocks import filled, taken
from jaxtext.analysis.curation import Curation
from jaxtext.analysis.names import TopicNames
from jaxtext.corpus.corpus import Corpus
from jaxtext.ops.tables import frozen, normalised

Prior = Callable[[Corpus, slice], np.ndarray]
"""The prior count of each topic in a block of documents: for them all, or with a row for each."""

# A document that is expected to keep fewer tokens than this has lost them all.
_FEWEST_TOKENS = 0.5


class Draw(NamedTuple):
    """Each token's topic in one saved draw, and the prior of the mixtures there."""

    assignments: np.ndarray
    prior: Prior


class Chain(NamedTuple):
    """One chain's posterior means, and any draws, in its own topic numbers."""

    topic_word: np.ndarray
    doc_topic: np.ndarray
    topic_share: np.ndarray
    prior: Prior | None = None
    draws: Sequence[Draw] = ()


class Earlier(NamedTuple):
    """The sampled topics before an update, in its numbers. Added topics and words have zeros."""

    topic_word: np.ndarray
    topic_share: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class Topics:
    """Every chain's topics, matched to those of one reference chain and numbered as those are.

    The *sampled* topics are the model's own. The *shown* ones may be merged or fewer, and all that
    is not called sampled is in those. A chain is matched when it is first needed.

    Attributes:
        corpus: The training documents.
        chains: By their numbers.
        curation: The reference chain, and the names, merges and drops.
        chosen: The one chain to describe, if not all of them through the reference.
        num_named: How many leading topics keep their numbers in every chain.
        formula: The model's own formula of covariates.
        own_mixtures: Whether each document draws a mixture of its own from the chains' ``prior``.
        uses_vectors: Whether the documents' embeddings inform their mixtures.
        earlier: What an update began with.
    """

    corpus: Corpus
    chains: Mapping[int, Chain]
    curation: Curation
    chosen: int | None = None
    num_named: int = 0
    formula: str | None = None
    own_mixtures: bool = False
    uses_vectors: bool = False
    earlier: Earlier | None = None
    _matches: dict[int, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, init=False)
    keeps_numbers: ClassVar[bool] = True
    """Whether a topic has its number in a longer run too, and in a fit of another chain."""

    def __len__(self) -> int:
        return len(self.curation.groups)

    @property
    def names(self) -> TopicNames:
        return TopicNames(self.curation.names)

    @property
    def described(self) -> int:
        """The chain that all estimates come from."""
        return self.curation.chain if self.chosen is None else self.chosen

    @property
    def pooled(self) -> list[int]:
        """The chains that intervals span, starting with the described one."""
        chains = self.chains if self.chosen is None else [self.chosen]
        return sorted(chains, key=lambda chain: chain != self.described)

    def _match(self, chain: int) -> tuple[np.ndarray, np.ndarray]:
        reference, size = self.curation.chain, self.curation.num_sampled
        if chain == reference:
            return np.arange(size), np.ones(size)
        if chain not in self._matches:
            ours, theirs = self.chains[reference].topic_word, self.chains[chain].topic_word
            pairs = match(ours, theirs, self.num_named)
            order, overlap = np.zeros(size, int), np.zeros(size)
            order[pairs.topic], overlap[pairs.topic] = pairs.other, pairs.overlap
            self._matches[chain] = order, overlap
        return self._matches[chain]

    def order(self, chain: int) -> np.ndarray:
        """A chain's own number for each sampled topic."""
        return self._match(chain)[0]

    def aligned(self, values: np.ndarray, chain: int | None = None, axis: int = -1) -> np.ndarray:
        """An array of a chain, by default the described one, in the sampled topics' numbers."""
        chain = self.described if chain is None else chain
        return values if chain == self.curation.chain else values.take(self.order(chain), axis)

    def overlap(self, chain: int) -> np.ndarray:
        """The probability that each topic of a chain shares with the reference chain's."""
        if not self.curation.regroups:
            return self._match(chain)[1]
        shared = np.minimum(self._words_in(self.curation.chain), self._words_in(chain))
        return shared.sum(1).clip(max=1)

    def found(self, chain: int) -> np.ndarray:
        """Whether a chain has each topic."""
        return (self.overlap(chain) >= GOOD_OVERLAP) | (chain == self.described)

    def sampled_words_in(self, chain: int) -> np.ndarray:
        return normalised(self.aligned(self.chains[chain].topic_word, chain, axis=0))

    def _words_in(self, chain: int) -> np.ndarray:
        sizes = self.aligned(self.chains[chain].topic_share, chain)
        return self.curation.topics(self.sampled_words_in(chain), sizes)

    @cached_property
    def sampled_words(self) -> np.ndarray:
        return self.sampled_words_in(self.described)

    @cached_property
    def sampled_mixtures(self) -> np.ndarray:
        table = self.chains[self.described].doc_topic
        return frozen(
            filled(table.shape, lambda docs: normalised(self.aligned(taken(table, docs))))
        )

    @property
    def sampled_share(self) -> np.ndarray:
        return normalised(self.aligned(self.chains[self.described].topic_share))

    def sampled_prior(self, corpus: Corpus, docs: slice = slice(None)) -> np.ndarray:
        """The described chain's mean ``Prior`` of these documents."""
        prior = self.chains[self.described].prior
        assert prior is not None
        return self.aligned(prior(corpus, docs)).astype(np.float64)

    @cached_property
    def topic_word(self) -> np.ndarray:
        return self.curation.topics(self.sampled_words, self.sampled_share)

    @cached_property
    def doc_topic(self) -> np.ndarray:
        return frozen(self.shown(self.sampled_mixtures))

    def shown(self, sampled: np.ndarray) -> np.ndarray:
        """Documents' mixtures of the sampled topics, in the shown ones: perhaps no copy."""
        if not self.curation.regroups:
            return sampled
        shape = len(sampled), len(self)
        return filled(shape, lambda docs: self.curation.mixtures(taken(sampled, docs)))

    @property
    def topic_share(self) -> np.ndarray:
        return self.curation.mixtures(self.sampled_share)

    @cached_property
    def kept_tokens(self) -> np.ndarray:
        """Each training document's tokens, less those of dropped topics. With 0 it is empty."""
        if not self.curation.drops:
            return frozen(self.sizes(self.corpus))
        return self.tokens_left(self.corpus, self.sampled_mixtures)

    def sizes(self, corpus: Corpus) -> np.ndarray:
        """Each document's tokens. One that has only a vector counts as having one."""
        return np.maximum(corpus.lengths, corpus._with_vector & self.uses_vectors)

    def tokens_left(self, corpus: Corpus, sampled: np.ndarray) -> np.ndarray:
        """Each document's expected tokens in the shown topics, from its mixture of them all."""
        sizes, left = self.sizes(corpus), np.empty(len(corpus))
        for docs in mapped.spans(len(corpus), 32 * self.curation.num_sampled):
            # What a vector adds to a mixture is evidence, so it is not taken out as a prior is.
            alpha = self.sampled_prior(corpus, docs) * (not self.uses_vectors)
            counts = taken(sampled, docs) * (sizes[docs] + alpha.sum(-1))[:, None] - alpha
            left[docs] = counts[:, self.curation.parts].sum(1).clip(0, sizes[docs])
        return np.where(left < _FEWEST_TOKENS, 0, left)
