"""The tagger's second stage: weights that turn the Markov model's scores into predictions."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from jaxtext.corpus.sentences.places import Places
from jaxtext.models.core.base import check_stored, normalised
from jaxtext.models.roles.plans import TaggerPlan
from jaxtext.models.roles.tagger.crf import Chains, fit_field
from jaxtext.models.roles.tagger.features import cue_features, place_features
from jaxtext.models.roles.tagger.markov import Training
from jaxtext.models.roles.tagger.terms import Terms
from jaxtext.samplers.roles.label_marginals import label_marginals
from jaxtext.storage import Record

# The means and standard deviations of the weights' priors. The Markov model counts overlapping
# terms as independent, so its scores are trusted only in part.
_TRUST, _TRUST_SCALE = 0.15, 0.07
_TRANSITION_TRUST = 0.5
_CUE_MEANS = 0.3, 0.6, 0.0, 0.0
_CUE_SCALES = 0.3, 0.3, 0.3, 0.3
_CUE_TERM_SCALE = 0.4
_PLACE_SCALE = 0.7
_BIAS_SCALE = 2.0


def _contrast(scores: np.ndarray) -> np.ndarray:
    return scores - scores.mean(-1, keepdims=True)


def _held_out_markov_scores(training: Training, counts: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The Markov model's scores for these sentences, with their own article's labels taken out.

    Otherwise it would seem to know the answers, and be trusted too much.
    """
    emitted, observed = training.emitted[rows], training.emphasis * training.observed[rows]
    markov_scores, totals = np.empty(observed.shape), counts.sum(1)
    bounds = np.flatnonzero(np.diff(training.places.docs[rows], prepend=-1, append=-1))
    for span in map(slice, bounds[:-1], bounds[1:]):
        own = emitted[span]
        terms, columns = np.unique(own.indices, return_inverse=True)
        own = sparse.csr_array((own.data, columns, own.indptr), (own.shape[0], len(terms)))
        removed = own.T @ observed[span]
        # The counts were averaged in float32, so their last digits may be gone.
        left = np.maximum(counts[:, terms].T - removed, 1e-3)
        markov_scores[span] = own @ np.log(left / np.maximum(totals - removed.sum(0), 1e-3))
    return _contrast(markov_scores)


@dataclass(frozen=True, eq=False)
class Scorer:
    """A linear-chain field's weights, each with the label as its last axis."""

    pairs: np.ndarray
    term_weights: np.ndarray
    cue_weights: np.ndarray
    place_weights: np.ndarray
    bias: np.ndarray
    log_transitions: np.ndarray

    @classmethod
    def fit(
        cls, training: Training, counts: np.ndarray, transitions: np.ndarray, word_scale: float
    ) -> Self:
        """From the Markov model's mean counts of terms and transitions, priors included."""
        places, plan, size = training.places, training.plan, len(counts)
        cues = cue_features(places, training.matrix, training.terms)
        centres = cues.mean(0)
        cue_means = np.zeros((*centres.shape, size))
        cue_means[range(size), :, range(size)] = _CUE_MEANS
        # Sections that training lacks follow all sections, pooled.
        transitions = transitions.copy()
        transitions[-4:] = transitions.reshape(-1, 4, size + 1, size).sum(0)
        # The model evens out the labels' shares, so only its departures from them are believed.
        lifts = normalised(transitions) / normalised(transitions.sum((0, 1)))
        log_transitions = np.log(training.shares) + _TRANSITION_TRUST * np.log(lifts)
        term_scales = word_scale * training.dispersion**2
        listed = np.concatenate(training.terms.lists)
        term_scales[listed] = np.hypot(term_scales[listed], _CUE_TERM_SCALE)

        rows = np.flatnonzero(np.isin(places.runs, places.runs[training.known >= 0]))
        centred = (cues[rows] - centres).reshape(len(rows), centres.size)
        blocks = [
            (training.matrix[rows], term_scales),
            (centred, np.resize(_CUE_SCALES, centres.size)),
            (place_features(places, plan.sections)[rows], _PLACE_SCALE),
            (np.ones((len(rows), 1)), _BIAS_SCALE),
        ]
        scales = np.concatenate([np.broadcast_to(scale, x.shape[1]) for x, scale in blocks])
        features = sparse.hstack([sparse.csr_array(x) for x, _ in blocks], "csr")
        markov_scores = _held_out_markov_scores(training, counts, rows)
        scores = _TRUST * markov_scores + centred @ cue_means.reshape(-1, size)
        weights, extra_transitions, extra_trust = fit_field(
            Chains(scores, log_transitions, *(array[rows] for array in plan.chains(places))),
            features @ sparse.diags_array(scales),
            _TRUST_SCALE * markov_scores,
            training.known[rows],
        )
        ends = np.cumsum([x.shape[1] for x, _ in blocks])[:-1]
        terms, cue_weights, place_weights, (bias,) = np.split(weights * scales[:, None], ends)
        trust = _TRUST + _TRUST_SCALE * extra_trust
        terms[training.modelled] += trust * _contrast(np.log(normalised(counts)).T)
        cue_weights = cue_means + cue_weights.reshape(cue_means.shape)
        bias = bias - np.tensordot(centres, cue_weights)
        log_transitions += extra_transitions
        return cls(training.terms.pairs, terms, cue_weights, place_weights, bias, log_transitions)

    @classmethod
    def from_record(cls, record: Record, plan: TaggerPlan, num_words: int) -> Self:
        """Rebuild a scorer, checking its shapes."""
        scorer, size, sections = cls(**record), len(plan.labels), len(plan.sections) + 1
        pairs = scorer.pairs
        check_stored(pairs, (len(pairs),), below=num_words * (num_words + 1), name="pairs")
        shapes = {
            "term_weights": (len(Terms(num_words, pairs, plan.lists)), size),
            "cue_weights": (size + len(plan.general), len(_CUE_MEANS), size),
            "place_weights": (7 * sections, size),
            "bias": (size,),
            "log_transitions": (4 * sections, size + 1, size),
        }
        for name, shape in shapes.items():
            check_stored(record[name], shape, name=name)
        return scorer

    def probabilities(self, places: Places, plan: TaggerPlan) -> np.ndarray:
        """Sentences x labels."""
        terms = Terms(places.corpus.num_words, self.pairs, plan.lists)
        matrix = terms.find(places)
        scores = self.bias + matrix @ self.term_weights
        scores += np.tensordot(cue_features(places, matrix, terms), self.cue_weights)
        scores += place_features(places, plan.sections) @ self.place_weights
        return label_marginals(scores, self.log_transitions, *plan.chains(places))[1]

    def term_evidence(self, terms: Terms) -> np.ndarray:
        """Terms x labels: what each term adds for a label, by itself and through its lists."""
        evidence = self.term_weights.copy()
        for listed, weights in zip(terms.lists, self.cue_weights, strict=True):
            evidence[listed] += weights[(listed >= terms.num_words).astype(int)]
        return _contrast(evidence)
