"""The most probable weights of a linear-chain conditional random field, under normal priors."""

from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from jaxtext.samplers.roles.label_marginals import label_marginals

_TRANSITION_SCALE = 0.6
_MAX_STEPS = 200


class Chains(NamedTuple):
    """Sections of sentences, with the scores that hold before any weight is learned."""

    scores: np.ndarray
    log_transitions: np.ndarray
    groups: np.ndarray
    starts: np.ndarray

    def take(self, rows: np.ndarray) -> "Chains":
        return Chains(self.scores[rows], self.log_transitions, self.groups[rows], self.starts[rows])


def clamped(scores: np.ndarray, known: np.ndarray) -> np.ndarray:
    """The scores, with every label but its own ruled out for a labelled sentence."""
    allowed = (known[:, None] < 0) | (known[:, None] == np.arange(scores.shape[1]))
    return np.where(allowed, scores, -np.inf)


def fit_field(
    chains: Chains, features: sparse.csr_array, trusted: np.ndarray, known: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """What to add to the chains' scores so that the known labels are most probable.

    Unlabelled sentences among the labelled ones are summed out.

    Args:
        chains: The sections that hold a labelled sentence.
        features: Sentences x features, scaled so that each weight's prior is standard normal.
        trusted: Sentences x labels x sources: each source's scores share one such weight.
        known: Each sentence's label, or -1.

    Returns:
        The weights of the features and of the transitions, by label, and those of the sources.
    """
    _, num_labels, num_sources = trusted.shape
    weights = np.zeros((features.shape[1], num_labels))
    used = np.unique(features.indices)
    features = features[:, used]
    transposed, split = features.T.tocsr(), len(used) * num_labels
    end = split + (num_labels + 1) * num_labels

    def parts(flat: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        transitions = _TRANSITION_SCALE * flat[split:end].reshape(-1, num_labels)
        return flat[:split].reshape(-1, num_labels), transitions, flat[end:]

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights, transitions, trust = parts(flat)
        scores = chains.scores + features @ weights + trusted @ trust
        rest = chains.log_transitions + transitions, chains.groups, chains.starts
        free, given = label_marginals(scores, *rest), label_marginals(clamped(scores, known), *rest)
        errors = free[1] - given[1]
        slopes = (
            (transposed @ errors).ravel(),
            _TRANSITION_SCALE * (free[2] - given[2]).sum(0).ravel(),
            np.tensordot(errors, trusted),
        )
        return free[0] - given[0] + np.square(flat).sum() / 2, np.concatenate(slopes) + flat

    start = np.zeros(end + num_sources)
    options = {"maxiter": _MAX_STEPS, "maxcor": 6, "ftol": 1e-7}
    best = optimize.minimize(loss, start, jac=True, method="L-BFGS-B", options=options).x
    weights[used], transitions, trust = parts(best)
    return weights, transitions, trust
