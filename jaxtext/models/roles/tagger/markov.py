"""The tagger's first stage on the host: the hidden Markov model's data, priors and start."""

import numpy as np
from scipy import sparse

from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.sentences.places import Places, codes, owners
from jaxtext.models.roles.tagger.crf import clamped, label_marginals
from jaxtext.models.roles.tagger.features import Terms, dispersion, domain_bias
from jaxtext.models.roles.tagger.planning import TaggerPlan, widened
from jaxtext.ops.sums import plan_sums
from jaxtext.ops.tables import normalised
from jaxtext.samplers.roles import label_chain

# A handful of labels is no basis for outweighing a corpus, so they are weighed as this many.
_FEWEST_LABELLED = 200
_MIN_DISPERSION = 0.85
_MAX_DOMAIN_BIAS = 0.15
_SMOOTHING = 1.5
_WORD_LIFT, _PHRASE_LIFT = 3.0, 9.0
_STICKINESS = 0.3
_TRANSITION_SMOOTHING = 0.2
_FIRST_STEPS = 10


class Training:
    """A training corpus as the tagger sees it.

    Attributes:
        examples: The built-in examples of the labels, if any.
        observed: Sentences x labels: 1 at each known label.
        emphasis: How many times a labelled sentence counts, so that the others do not swamp it.
        shares: How common each label is, by the labelled sentences and the first guess.
    """

    def __init__(self, corpus: Corpus, plan: TaggerPlan, unlabelled_weight: float) -> None:
        self.places, self.plan = Places(widened(corpus, plan.words)), plan
        self.examples = plan.example_places(self.places.corpus.vocabulary)
        self.known = codes(self.places.sentences.labels, plan.labels)
        self.observed = 1.0 * (self.known[:, None] == np.arange(len(plan.labels)))
        labelled = max(int((self.known >= 0).sum()), _FEWEST_LABELLED)
        self.emphasis = max(1.0, int((self.known < 0).sum()) / (unlabelled_weight * labelled))
        self.shares = plan.shares_given(self.observed.sum(0))
        self.terms = Terms.of([self.places, *filter(None, [self.examples])], plan.lists)
        self.matrix = self.terms.find(self.places)
        self.dispersion = dispersion(self.places, self.matrix)
        self.modelled = self._modelled()
        self.emitted = self.matrix[:, self.modelled]

    def _modelled(self) -> np.ndarray:
        """The terms that the model generates: cues, and common terms that are not topical.

        Given topical terms too, the labels would drift into being subjects.
        """
        counts = self.matrix.sum(0)
        common = counts >= min(np.clip(len(self.places) // 2000, 2, 8), counts.max())
        cues = np.concatenate(self.terms.lists[: len(self.plan.labels)])
        # Where labels come in long runs their own words recur too, as the cues then show.
        sample = cues if counts[cues].any() else np.arange(len(counts))
        typical = np.quantile(
            self.dispersion[sample], 0.6, weights=counts[sample], method="inverted_cdf"
        )
        kept = common & (self.dispersion >= min(_MIN_DISPERSION, typical**2 / _MIN_DISPERSION))
        kept &= domain_bias(self.places, self.matrix) < _MAX_DOMAIN_BIAS
        kept[cues] = True
        return np.flatnonzero(kept & (counts > 0) if counts[kept].any() else counts)

    def word_terms(self) -> tuple[np.ndarray, np.ndarray]:
        """The tokens whose words are modelled, and those words: the first modelled terms."""
        words = self.modelled[self.modelled < self.terms.num_words]
        return np.flatnonzero(np.isin(self.places.corpus.words, words)), words

    def term_prior(self) -> np.ndarray:
        """Labels x modelled terms: corpus frequencies, lifted for cues, and the emphasis."""
        num_labels = len(self.plan.labels)
        lifts = np.ones((num_labels, len(self.terms)))
        for row, cues in zip(lifts, self.terms.lists, strict=False):
            row[cues] = np.where(cues < self.terms.num_words, _WORD_LIFT, _PHRASE_LIFT)
        usual = _SMOOTHING * self.emitted.sum(0) / num_labels + 0.25
        prior = usual.sum() * normalised(usual * lifts[:, self.modelled])
        return prior + (self.emphasis - 1) * self.observed.T @ self.emitted

    def transition_prior(self) -> np.ndarray:
        """Groups x (labels + 1) x labels: label shares, a lean to repeat, and the emphasis."""
        groups, starts = self.plan.chains(self.places)
        known, shares, size = self.known, self.shares, len(self.shares)
        usual = np.vstack([(1 - _STICKINESS) * shares + _STICKINESS * np.eye(size), shares])
        sizes = np.bincount(groups, minlength=4 * (len(self.plan.sections) + 1))
        prior = (size + _TRANSITION_SMOOTHING * sizes / size)[:, None, None] * usual
        before = np.where(starts, size, np.roll(known, 1))
        seen = (known >= 0) & (before >= 0)
        np.add.at(prior, (groups[seen], before[seen], known[seen]), self.emphasis - 1)
        return prior

    def data(self) -> label_chain.Data:
        sentences = owners(self.emitted.indptr)
        return label_chain.Data(
            sentences,
            self.emitted.indices.astype(np.int32),
            *self.plan.chains(self.places),
            self.known,
            self.term_prior().astype(np.float32),
            self.transition_prior().astype(np.float32),
            plan_sums(sentences, len(self.known), self.emitted.indices),
        )


def first_marginals(data: label_chain.Data) -> np.ndarray:
    """Sentences x labels, after a few steps of EM from the prior means.

    These steps follow the cues and labels alone. From a random start, noise could instead give
    each chain its own idea of which label is which.
    """
    sentences, terms, groups, starts, known = map(np.asarray, data[:5])
    term_prior, prior = np.asarray(data.term_prior), np.asarray(data.transition_prior)
    shape = len(known), term_prior.shape[1]
    emitted = sparse.csr_array((np.ones(len(terms)), (sentences, terms)), shape)
    marginals, transitions = 1.0 * (known[:, None] == np.arange(len(term_prior))), 0.0 * prior
    for _ in range(_FIRST_STEPS):
        scores = emitted @ np.log(normalised(term_prior + marginals.T @ emitted)).T
        log_theta = np.log(normalised(prior + transitions))
        allowed = clamped(scores, known)
        _, marginals, transitions = label_marginals(allowed, log_theta, groups, starts)
    return marginals
