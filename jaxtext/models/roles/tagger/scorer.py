"""The tagger's second stage: weights that turn sentences into predictions.

Cues, examples, the Markov model and the unlabelled text set their prior, which the labels move.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from scipy import sparse

from jaxtext.corpus.meaning.encoders import Encoder, check_same, embed, probe
from jaxtext.corpus.sentences.places import Places
from jaxtext.models.core.base import check_stored
from jaxtext.models.roles.tagger import crf
from jaxtext.models.roles.tagger.crf import fit_sharpness
from jaxtext.models.roles.tagger.features import Terms, cue_features, place_features
from jaxtext.models.roles.tagger.markov import Training
from jaxtext.models.roles.tagger.planning import TaggerPlan, heading_scores, usual_transitions
from jaxtext.ops.tables import normalised
from jaxtext.storage import Record

_BATCH = 4096
# The means and standard deviations of the weights' priors. The Markov model counts overlapping
# terms as independent, and examples are clearer than real text, so each is trusted only in part.
_TRUSTS, _TRUST_SCALES = np.array([0.15, 0.7]), np.array([0.07, 0.15])
_TRANSITION_TRUST = 0.5
_LAYOUT_TRUST = 0.7
_CUE_MEANS = 0.3, 0.6, 0.0, 0.0
_GIVEN_MEANS = 1.5, 2.5, 0.0, 0.0
_DESCRIPTION_WEIGHT = 5.0
_CUE_TERM_SCALE = 0.4
_PLACE_SCALE = 0.7
_BIAS_SCALE, _EXAMPLE_BIAS_SCALE = 2.0, 3.0
# Of a word, a list and an embedding. Examples leave less for labels to teach about the lists.
_EXAMPLE_SCALES = 0.5, 0.7, 2.0
_LIST_SCALE, _LIST_SCALE_AFTER_EXAMPLES, _EMBEDDING_SCALE = 0.3, 0.1, 1.0
_CENTRE_SAMPLE = 256
# For learning from guesses: the most sentences, and the scales of a word, a list and an embedding.
_MOST_GUESSED, _GUESS_STEPS, _GUESS_SCALES = 6000, 30, (0.15, 0.15, 1.0)
_GUESS_TRUST = 1.3
# Guesses that take half their full effect, and that match a row of the usual transitions.
_SOME_GUESSES, _LAYOUT_WEIGHT = 200, 50


def contrast(scores: np.ndarray) -> np.ndarray:
    return scores - scores.mean(-1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Scorer:
    """A linear-chain field's weights, each with the label as its last axis.

    Attributes:
        sharpness: The power to which probabilities are raised, to calibrate them.
        probe: What the encoder, if any, made of a fixed sentence.
    """

    pairs: np.ndarray
    term_weights: np.ndarray
    cue_weights: np.ndarray
    place_weights: np.ndarray
    bias: np.ndarray
    log_transitions: np.ndarray
    sharpness: float = 1.0
    embedding_weights: np.ndarray | None = None
    probe: np.ndarray | None = None

    @classmethod
    def from_record(cls, record: Record, plan: TaggerPlan, num_words: int) -> Self:
        """Rebuild a scorer, checking its shapes."""
        scorer, size, sections = cls(**record), len(plan.labels), len(plan.sections) + 1
        pairs = scorer.pairs
        check_stored(pairs, (len(pairs),), below=num_words * (num_words + 1), name="pairs")
        shapes = {
            "term_weights": (len(Terms(num_words, pairs, plan.lists)), size),
            "cue_weights": (len(plan.lists), 4, size),
            "place_weights": (7 * sections, size),
            "bias": (size,),
            "log_transitions": (4 * sections, size + 1, size),
        }
        if scorer.embedding_weights is not None:
            width = len(scorer.embedding_weights)
            shapes |= {"embedding_weights": (width, size), "probe": (width,)}
        for name, shape in shapes.items():
            check_stored(record[name], shape, name=name)
        if not 0 < scorer.sharpness < 10:
            raise ValueError("sharpness is out of range")
        return scorer

    def probabilities(
        self,
        places: Places,
        plan: TaggerPlan,
        encoder: Encoder | None,
        known: np.ndarray | None = None,
    ) -> np.ndarray:
        """Sentences x labels, given any ``known`` labels."""
        terms = Terms(places.corpus.num_words, self.pairs, plan.lists)
        matrix = terms.find(places)
        scores = self.bias + matrix @ self.term_weights + heading_scores(plan, places)
        scores += np.tensordot(cue_features(places, matrix, terms), self.cue_weights)
        scores += place_features(places, plan.sections) @ self.place_weights
        if encoder is not None and self.probe is not None:
            check_same(encoder, self.probe)
            for start in range(0, len(places), _BATCH):
                rows = np.arange(start, min(start + _BATCH, len(places)))
                vectors = embed(encoder, sentence_texts(places, rows))
                scores[rows] += vectors @ self.embedding_weights
        scores = scores if known is None else crf.clamped(scores, known)
        marginals = crf.label_marginals(scores, self.log_transitions, *plan.chains(places))[1]
        return np.array(normalised(marginals**self.sharpness))

    def term_evidence(self, terms: Terms) -> np.ndarray:
        """Terms x labels: what each term adds for a label, by itself and through its lists."""
        evidence = self.term_weights.copy()
        for listed, weights in zip(terms.lists, self.cue_weights, strict=True):
            evidence[listed] += weights[(listed >= terms.num_words).astype(int)]
        return contrast(evidence)


class _Text:
    """The features of a sentence's text: its terms, its cue lists and its embedding, in a row."""

    def __init__(self, training: Training, encoder: Encoder | None) -> None:
        self.training, self.encoder = training, encoder
        places = training.places
        self.cues = cue_features(places, training.matrix, training.terms)
        self.cue_centres = self.cues.mean(0)
        sample = np.unique(np.linspace(0, len(places) - 1, _CENTRE_SAMPLE).astype(int))
        self.centre = self._embedded(places, sample).mean(0)
        self.ends = np.cumsum([len(training.terms), self.cue_centres.size, len(self.centre)])

    def _embedded(self, places: Places, rows: np.ndarray) -> np.ndarray:
        if self.encoder is None:
            return np.zeros((len(rows), 0))
        return embed(self.encoder, sentence_texts(places, rows))

    def _joined(
        self, terms: sparse.csr_array, cues: np.ndarray, vectors: np.ndarray
    ) -> sparse.csr_array:
        centred = (cues - self.cue_centres).reshape(len(cues), -1)
        return sparse.hstack([terms, sparse.csr_array(np.c_[centred, vectors])], "csr")

    def of_training(self, rows: np.ndarray) -> sparse.csr_array:
        vectors = self._embedded(self.training.places, rows) - self.centre
        return self._joined(self.training.matrix[rows], self.cues[rows], vectors)

    def of_examples(self, places: Places) -> sparse.csr_array:
        matrix = self.training.terms.find(places)
        cues = cue_features(places, matrix, self.training.terms)
        cues[..., 2:] = self.cue_centres[:, 2:]  # An example has no sentences before it.
        vectors = self._embedded(places, np.arange(len(places)))
        return self._joined(matrix, cues, vectors - vectors.mean(0))

    def scales(self, word: float, cue_list: float, embedding: float) -> np.ndarray:
        terms = word * self.training.dispersion**2
        listed = np.concatenate(self.training.terms.lists)
        terms[listed] = np.hypot(terms[listed], _CUE_TERM_SCALE)
        return np.r_[terms, np.repeat([cue_list, embedding], np.diff(self.ends))]

    def prior_means(self) -> np.ndarray:
        """Features x labels: a label has its cues, and likeness to its description."""
        plan, size = self.training.plan, len(self.training.shares)
        cues = np.zeros((*self.cue_centres.shape, size))
        vectors = np.zeros((len(self.centre), size))
        cues[range(size), :, range(size)] = _CUE_MEANS
        if plan.given:
            cues[range(-size, 0), :, range(size)] = _GIVEN_MEANS
        if self.encoder is not None and any(texts := plan.descriptions or []):
            described = np.flatnonzero(list(map(bool, texts)))
            found = embed(self.encoder, list(filter(None, texts))).T
            found = contrast(found) if len(described) > 1 else found
            vectors[:, described] = _DESCRIPTION_WEIGHT * found
        return np.vstack([np.zeros((self.ends[0], size)), cues.reshape(-1, size), vectors])


def _example_weights(text: _Text, means: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What a regression on the examples adds to the means, and its bias at equal shares."""
    weights, bias = np.zeros(means.shape), np.zeros(means.shape[1])
    if (examples := text.training.examples) is None:
        return weights, bias
    labels, known = np.unique(text.training.plan.example_labels or [], return_inverse=True)
    features, scales = text.of_examples(examples), text.scales(*_EXAMPLE_SCALES)
    constant = np.full((len(known), 1), _EXAMPLE_BIAS_SCALE)
    found = crf.fit_regression(
        features @ means[:, labels],
        sparse.hstack([features @ sparse.diags_array(scales), constant], "csr"),
        np.eye(len(labels))[known],
    )
    weights[:, labels] = found[:-1] * scales[:, None]
    bias[labels] = contrast(_EXAMPLE_BIAS_SCALE * found[-1] - np.log(np.bincount(known)))
    return weights, bias


def _unlabelled_sample(training: Training) -> np.ndarray:
    """The sentences of sections with no label, from articles all through the corpus."""
    places = training.places
    rows = np.flatnonzero(~np.isin(places.runs, places.runs[training.known >= 0]))
    order = np.random.default_rng(0).permutation(len(places.corpus))[places.docs[rows]]
    return np.sort(rows[np.argsort(order, kind="stable")[:_MOST_GUESSED]])


def _from_guesses(
    text: _Text, features: sparse.csr_array, chains: crf.Chains
) -> tuple[np.ndarray, np.ndarray]:
    """Weights and log transitions, learned from the tagger's own guesses at unlabelled sentences.

    A guess draws on a sentence's neighbours and place too, so it shows how this field words a role.
    """
    _, marginals, transitions = crf.label_marginals(*chains)
    guesses = normalised(marginals**2)
    scales = text.scales(*_GUESS_SCALES) * (np.bincount(features.indices, None, text.ends[-1]) > 2)
    usual = np.log(guesses.mean(0, keepdims=True) + 1e-3)
    found = crf.fit_regression(usual, features @ sparse.diags_array(scales), guesses, _GUESS_STEPS)
    transitions += _LAYOUT_WEIGHT * normalised(np.exp(chains.log_transitions))
    return scales[:, None] * found, np.log(normalised(transitions))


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
    return contrast(markov_scores)


def _log_transitions(training: Training, counts: np.ndarray) -> np.ndarray:
    # Sections that training lacks follow all sections, pooled.
    counts = counts.copy()
    counts[-4:] = counts.reshape(-1, 4, *counts.shape[1:]).sum(0)
    # The model evens out the labels' shares, so only its departures from them are believed.
    lifts = normalised(counts) / normalised(counts.sum((0, 1)))
    learned = np.log(training.shares) + _TRANSITION_TRUST * np.log(lifts)
    if not training.plan.moves:
        return learned
    usual = np.log(usual_transitions(training.plan, training.places))
    return (1 - _LAYOUT_TRUST) * learned + _LAYOUT_TRUST * usual


def fit_scorer(
    training: Training,
    counts: np.ndarray,
    transitions: np.ndarray,
    word_scale: float,
    encoder: Encoder | None,
) -> Scorer:
    """From the Markov model's mean counts of terms and transitions, priors included."""
    places, plan, text = training.places, training.plan, _Text(training, encoder)
    weights, log_transitions = text.prior_means(), _log_transitions(training, transitions)
    taught, taught_bias = _example_weights(text, weights)
    markov_weights = np.zeros(weights.shape)
    markov_weights[training.modelled] = contrast(np.log(normalised(counts)).T)
    headings, layout = heading_scores(plan, places), plan.chains(places)
    sharpness = crf.USUAL_SHARPNESS
    if plan.moves and len(rows := _unlabelled_sample(training)):
        own, prior = text.of_training(rows), np.dstack([markov_weights, taught]) @ _TRUSTS
        scores = own @ (weights + prior) + _TRUSTS[1] * taught_bias + headings[rows]
        chains = crf.Chains(scores, log_transitions, *(array[rows] for array in layout))
        guessed, log_transitions = _from_guesses(text, own, chains)
        share = len(rows) / (len(rows) + _SOME_GUESSES)
        taught, taught_bias = (1 - share / 2) * taught, (1 - share / 2) * taught_bias
        taught += _GUESS_TRUST * guessed
        if not training.observed.any():
            # The guesses hold what the Markov model knows, without its evening out of rare roles.
            markov_weights *= 1 - share
        # A tagger that has learned from itself is surer than it is right.
        sharpness *= 1 - share / 4
    place = place_features(places, plan.sections)
    rest, trusts = np.zeros((place.shape[1] + 1, len(counts))), _TRUSTS
    rows = np.flatnonzero(np.isin(places.runs, places.runs[training.known >= 0]))
    if len(rows):
        own = text.of_training(rows)
        markov = _held_out_markov_scores(training, counts, rows)
        trusted = np.dstack([markov, own @ taught + taught_bias])
        scores = own @ weights + trusted @ trusts + headings[rows]
        list_scale = _LIST_SCALE_AFTER_EXAMPLES if plan.moves else _LIST_SCALE
        scales = text.scales(word_scale, list_scale, _EMBEDDING_SCALE)
        scales = np.r_[scales, np.full(place.shape[1], _PLACE_SCALE), _BIAS_SCALE]
        features = sparse.hstack([own, place[rows], np.ones((len(rows), 1))], "csr")
        problem = (
            crf.Chains(scores, log_transitions, *(array[rows] for array in layout)),
            features @ sparse.diags_array(scales),
            trusted * _TRUST_SCALES,
            training.known[rows],
        )
        found, extra_transitions, extra_trusts = crf.fit_field(*problem)
        extra, rest = np.split(found * scales[:, None], [len(weights)])
        weights, log_transitions = weights + extra, log_transitions + extra_transitions
        trusts = trusts + _TRUST_SCALES * extra_trusts
        sharpness = fit_sharpness(*problem, places.docs[rows])
    weights = weights + np.dstack([markov_weights, taught]) @ trusts
    terms, cues, vectors = np.split(weights, text.ends[:-1])
    cues = cues.reshape(*text.cue_centres.shape, -1)
    bias = rest[-1] + trusts[1] * taught_bias
    bias -= np.tensordot(text.cue_centres, cues) + text.centre @ vectors
    embedded = () if encoder is None else (vectors, probe(encoder))
    return Scorer(
        training.terms.pairs, terms, cues, rest[:-1], bias, log_transitions, sharpness, *embedded
    )


def sentence_texts(places: Places, rows: np.ndarray) -> list[str]:
    """The texts of these sentences or, if they were not kept, their words."""
    texts, corpus = places.sentences.texts, places.corpus
    if texts is not None:
        return [texts[row] for row in rows]
    spans = list(pairwise(places.sentences.offsets))
    return [
        " ".join(corpus.vocabulary[w] for w in corpus.words[slice(*spans[row])]) for row in rows
    ]
