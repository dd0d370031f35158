"""The tagger's second stage, once fitted: weights that turn sentences into predictions."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from jaxtext.corpus.sentences.places import Places
from jaxtext.models.core.base import check_stored
from jaxtext.models.roles.plans import TaggerPlan
from jaxtext.models.roles.tagger.crf import clamped
from jaxtext.models.roles.tagger.encoder import Encoder, check_same, embed, sentence_texts
from jaxtext.models.roles.tagger.features import cue_features, place_features
from jaxtext.models.roles.tagger.layout import heading_scores
from jaxtext.models.roles.tagger.terms import Terms
from jaxtext.ops.tables import normalised
from jaxtext.samplers.roles.label_marginals import label_marginals
from jaxtext.storage import Record

_BATCH = 4096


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
                scores[rows] += (
                    embed(encoder, sentence_texts(places, rows)) @ self.embedding_weights
                )
        scores = scores if known is None else clamped(scores, known)
        marginals = label_marginals(scores, self.log_transitions, *plan.chains(places))[1]
        return np.array(normalised(marginals**self.sharpness))

    def term_evidence(self, terms: Terms) -> np.ndarray:
        """Terms x labels: what each term adds for a label, by itself and through its lists."""
        evidence = self.term_weights.copy()
        for listed, weights in zip(terms.lists, self.cue_weights, strict=True):
            evidence[listed] += weights[(listed >= terms.num_words).astype(int)]
        return contrast(evidence)
