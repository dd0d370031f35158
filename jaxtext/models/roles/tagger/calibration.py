"""Making the tagger's probabilities as sure as they are right."""

import numpy as np
from scipy import optimize, sparse, special

from jaxtext.models.roles.tagger.crf import Chains, fit_field
from jaxtext.samplers.roles.label_marginals import label_marginals

# What validation data called for. A few labelled articles move it little.
USUAL_SHARPNESS = 0.8
_LOG_SCALE = 0.2
_FOLDS = 3
_ENOUGH = 1000


def fit_sharpness(
    chains: Chains,
    features: sparse.csr_array,
    trusted: np.ndarray,
    known: np.ndarray,
    docs: np.ndarray,
) -> float:
    """The power of the probabilities that best predicts held-out articles' labels.

    The arguments are those of ``fit_field``, and each sentence's article.
    """
    folds = np.unique(docs, return_inverse=True)[1] % _FOLDS
    if not folds.any():
        return USUAL_SHARPNESS
    held_out = np.zeros(chains.scores.shape)
    for fold in np.unique(folds):
        rows, rest = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
        weights, transitions, trusts = fit_field(
            chains.take(rest), features[rest], trusted[rest], known[rest]
        )
        scores, log_transitions, *layout = chains.take(rows)
        scores = scores + features[rows] @ weights + trusted[rows] @ trusts
        held_out[rows] = label_marginals(scores, log_transitions + transitions, *layout)[1]
        if (scored := (folds <= fold) & (known >= 0)).sum() >= _ENOUGH:
            break
    logs, truth = np.log(np.maximum(held_out[scored], 1e-12)), known[scored]

    def loss(log_power: float) -> float:
        fit = special.log_softmax(np.exp(log_power) * logs, axis=1)[range(len(truth)), truth]
        return float(((log_power - np.log(USUAL_SHARPNESS)) / _LOG_SCALE) ** 2 / 2 - fit.sum())

    return float(np.exp(optimize.minimize_scalar(loss, bounds=(-2, 1)).x))
