"""What the kernels of Sent-LDA, Multicorpus LDA and DMR are given, and what they record.

A token chooses among L labels and the T topics of its domain; T may be 0. Word tables have a
column for each label, then for each topic of each domain.
"""

from typing import Any, NamedTuple

import jax
import numpy as np
from jaxtyping import Float, Int

from jaxtext.ops.arrays import HostOrDevice
from jaxtext.ops.cpu.random import peaked
from jaxtext.ops.tables import normalised
from jaxtext.samplers.host_kernel import Arrays, Generators
from jaxtext.samplers.roles import dmr, multicorpus
from jaxtext.samplers.roles.draws import (
    draw_choices,
    effective_labels,
    log_dirichlet_multinomial,
    namespace,
)

Named = dict[str, Any]
"""Arrays of either engine."""

_TOKENS_AT_ONCE = 2**18


class Data(NamedTuple):
    """Each kernel's ``lay_out`` fills in the ``layout``, the order in which it takes the tokens.

    Attributes:
        sentences: The sentence of each token.
        groups: The group of each sentence, whose mixture of labels it shares.
        group_prior: With a ``regression``, this only starts the chains.
    """

    sentences: Int[HostOrDevice, " tokens"]
    words: Int[HostOrDevice, " tokens"]
    word_prior: Float[HostOrDevice, "words columns"]
    groups: Int[HostOrDevice, " sentences"] | None
    group_prior: Float[HostOrDevice, "groups labels"]
    topics: multicorpus.Topics | None = None
    regression: dmr.Regression | None = None
    layout: Any = None

    @property
    def num_labels(self) -> int:
        return self.group_prior.shape[1]

    @property
    def num_topics(self) -> int:
        return self.topics.prior.shape[1] if self.topics else 0

    @property
    def members(self) -> Any:
        """``groups``, which is None if each sentence is its own."""
        return (
            namespace(self.words).arange(len(self.group_prior))
            if self.groups is None
            else self.groups
        )

    def columns(self, choices: Any, sentences: Any) -> Any:
        """The column of the word tables that each choice stands for in its sentence."""
        offsets = self.topics.domains[sentences] * self.num_topics if self.topics else 0
        return choices + (choices >= self.num_labels) * offsets


class Counts(NamedTuple):
    """The tallies of the choices. The last two are Multicorpus LDA's."""

    group: Int[HostOrDevice, "*chains groups labels"]
    word: Int[HostOrDevice, "*chains words columns"]
    doc: Int[HostOrDevice, "*chains docs topics"] | None = None
    switches: Int[HostOrDevice, "*chains 2 longest"] | None = None


def first_draws(generators: Generators, data: Data, by_sentence: bool) -> Arrays:
    """Choices under the prior means, so a cue word starts with a label that lists it.

    A topic has even odds, so that the word priors alone sort the tokens.
    """
    data = jax.tree.map(np.asarray, data._replace(layout=None))
    sentences, words = np.asarray(data.sentences), np.asarray(data.words)
    means = normalised(np.asarray(data.word_prior).T).T
    weights = normalised(np.asarray(data.group_prior))[data.members]
    if by_sentence:
        logs = [np.bincount(sentences, column[words], len(weights)) for column in np.log(means).T]
        return {
            "assignments": draw_choices(generators, peaked(np.log(weights) + np.transpose(logs)))
        }
    weights = np.c_[weights, np.ones((len(weights), data.num_topics)) / max(data.num_topics, 1)]
    choices, parts = np.arange(weights.shape[1]), []
    for first in range(0, len(words), _TOKENS_AT_ONCE):
        rows, own = (array[first : first + _TOKENS_AT_ONCE] for array in (sentences, words))
        columns = data.columns(choices, rows[:, None])
        parts.append(draw_choices(generators, weights[rows] * means[own[:, None], columns]))
    draws = {"assignments": np.hstack(parts)}
    if data.topics:
        draws["switch_prior"] = np.full((len(generators), 2), 5, np.float32)
    if data.regression:
        best = dmr.first_coefficients(
            sentences, draws["assignments"][0], len(choices), data.regression
        )
        draws["coefficients"] = np.tile(best, (len(generators), 1, 1))
    return draws


def block_prior(data: Data, word_blocks: np.ndarray) -> np.ndarray:
    """Blocks x columns: the prior counts of each block's words."""
    sums = [np.bincount(word_blocks, column) for column in data.word_prior.T]
    return np.stack(sums, 1).astype(np.float32)


def group_prior(draw: Named, data: Data) -> Any:
    """Groups x labels, given the draw."""
    regression = data.regression
    return dmr.label_priors(draw["coefficients"], regression).mT if regression else data.group_prior


def traces(counts: Counts, draw: Named, data: Data) -> Named:
    """``log_joint`` has the terms of that sum, on its last axis."""
    xp = namespace(counts.word)
    terms = [
        log_dirichlet_multinomial(counts.group, group_prior(draw, data)),
        log_dirichlet_multinomial(counts.word.mT, data.word_prior.T),
    ]
    seen = {"effective_labels": effective_labels(counts.group.sum(-2))}
    if data.topics and counts.doc is not None and counts.switches is not None:
        switch_prior = draw["switch_prior"]
        terms.append(log_dirichlet_multinomial(counts.doc, data.topics.prior))
        terms += multicorpus.switch_terms(switch_prior, counts.switches, data.topics)
        seen |= {"a": switch_prior[..., 0], "b": switch_prior[..., 1]}
        seen["topical_share"] = counts.doc.sum((-2, -1)) / len(data.words)
    if data.regression:
        terms.append(dmr.log_prior(draw["coefficients"], data.regression))
        seen["coefficient_norm"] = xp.linalg.norm(draw["coefficients"], axis=(-2, -1))
    return seen | {"log_joint": xp.concatenate(terms, -1)}


def means(counts: Counts, draw: Named, data: Data) -> Named:
    def mean(shapes: Any) -> Any:
        return shapes / shapes.sum(-1, keepdims=True)

    words = mean((counts.word + data.word_prior).mT)
    seen = {"label_word": words[..., : data.num_labels, :]}
    if data.groups is not None:
        seen["group_label"] = mean(counts.group + data.group_prior)
    if data.topics:
        seen["domain_topic_word"] = words[..., data.num_labels :, :]
    seen |= {name: array for name, array in draw.items() if name != "assignments"}
    return {name: array.astype(np.float32) for name, array in seen.items()}
