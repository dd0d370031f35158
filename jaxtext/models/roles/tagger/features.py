"""What the tagger knows of a sentence beyond its terms: its place, and the cue lists it meets."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from jaxtext.corpus.sentences.places import Places, codes
from jaxtext.models.roles.tagger.terms import Terms

_KNOTS = 4


def place_features(places: Places, sections: Sequence[str | None]) -> sparse.csr_array:
    """A curve along the section, with its first and last sentence: for all, then for each."""
    curve = np.maximum(0, 1 - abs(places.positions[:, None] * (_KNOTS - 1) - np.arange(_KNOTS)))
    shared = np.c_[curve, places.ranks == 0, places.ranks == places.run_sizes - 1]
    shared = np.c_[shared, np.ones(len(places))]
    section = codes(places.sections, sections)
    own = [sparse.diags_array(1.0 * (section == k)) for k in range(len(sections))]
    shared = sparse.csr_array(shared)
    return sparse.hstack([shared, *(rows @ shared for rows in own)], "csr")


def cue_features(places: Places, matrix: sparse.csr_array, terms: Terms) -> np.ndarray:
    """Sentences x lists x 4, from each list's terms.

    These are the roots of the numbers of its words and of its phrases in the sentence; whether
    it was met earlier in the section; and whether it is met here first. A list that has phrases
    is met only through those, as they are the surer sign.
    """
    features = np.zeros((len(places), len(terms.lists), 4))
    columns = matrix.tocsc()
    for number, listed in enumerate(terms.lists):
        long = listed >= terms.num_words
        words, phrases = columns[:, listed[~long]].sum(1), columns[:, listed[long]].sum(1)
        met = (phrases if long.any() else words) > 0
        earlier = places.earlier(met) > 0
        features[:, number] = np.c_[np.sqrt(words), np.sqrt(phrases), earlier, met & ~earlier]
    return features
