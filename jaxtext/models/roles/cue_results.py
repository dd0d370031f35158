"""What a fit of the thesis's sentence models makes of its run, with the words at their means."""

from typing import Any

import numpy as np

from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.sentences.places import Places
from jaxtext.inference.run import Arrays
from jaxtext.models.roles.cue_model import Learned
from jaxtext.models.roles.queries import RoleFit, strongest
from jaxtext.ops.tables import normalised

CueFit = RoleFit[Any]


def learned(fit: CueFit, chain: int) -> Learned:
    means = {name: mean.astype(float) for name, mean in fit._run.means_of(chain).items()}
    return Learned(fit.corpus, fit._plan, means)


def label_word(fit: CueFit) -> np.ndarray:
    """Labels x words; each row sums to 1."""
    return normalised(fit._run.means["label_word"][fit._chain])


def probabilities(fit: CueFit, places: Places) -> np.ndarray:
    tables = (fit.model._chain_probabilities(places, learned(fit, c)) for c in fit._pooled_chains)
    return np.asarray(sum(tables)) / len(fit._pooled_chains)


def reasons(fit: CueFit, places: Places, labels: np.ndarray) -> list[list[str]]:
    corpus, offsets = places.corpus, places.sentences.offsets
    evidence = fit.model._evidence(places, learned(fit, fit._chain))
    weights = evidence[np.arange(corpus.num_tokens), labels[places.of_tokens]]
    names = [corpus.vocabulary[word] for word in corpus.words]
    spans = map(slice, offsets[:-1], offsets[1:])
    return [strongest(names[span], weights[span]) for span in spans]


def simulate(fit: CueFit, draw: Arrays, rng: np.random.Generator) -> Corpus:
    return fit.model._simulate(fit.corpus, fit._plan, draw, rng)
