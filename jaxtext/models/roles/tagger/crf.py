"""A linear-chain conditional random field: its marginals, and its weights under normal priors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse, special

from jaxtext.ops.cpu.compiler import compiled

_TRANSITION_SCALE = 0.6
_MAX_STEPS = 200
# What validation data called for. A few labelled articles move it little.
USUAL_SHARPNESS = 0.8
_LOG_SCALE = 0.2
_FOLDS = 3
_ENOUGH = 1000


@compiled()
def label_marginals(
    scores: np.ndarray, log_transitions: np.ndarray, groups: np.ndarray, starts: np.ndarray
) -> tuple[float, np.ndarray, np.ndarray]:
    """The log normaliser, each sentence's label probabilities, and the expected transitions.

    This is the forward-backward algorithm, over sections laid end to end.

    Args:
        scores: Sentences x labels, as logs; -inf rules a label out.
        log_transitions: Groups x (labels + 1) x labels; the last row starts a section.
        groups: The group of each sentence.
        starts: Whether each sentence starts a section.
    """
    size, num_labels = scores.shape
    transitions, expected = np.exp(log_transitions), np.zeros(log_transitions.shape)
    emissions, forward = np.empty(scores.shape), np.zeros(scores.shape)
    log_normaliser = 0.0
    for s in range(size):
        peak, total = scores[s].max(), 0.0
        for k in range(num_labels):
            emissions[s, k] = np.exp(scores[s, k] - peak)
            if starts[s]:
                forward[s, k] = transitions[groups[s], num_labels, k]
            else:
                for j in range(num_labels):
                    forward[s, k] += forward[s - 1, j] * transitions[groups[s], j, k]
            forward[s, k] *= emissions[s, k]
            total += forward[s, k]
        for k in range(num_labels):
            forward[s, k] /= total
            emissions[s, k] /= total
        log_normaliser += peak + np.log(total)
    backward = np.ones(scores.shape)
    for s in range(size - 1, -1, -1):
        if starts[s]:
            for k in range(num_labels):
                expected[groups[s], num_labels, k] += forward[s, k] * backward[s, k]
            continue
        for j in range(num_labels):
            backward[s - 1, j] = 0.0
            for k in range(num_labels):
                onward = transitions[groups[s], j, k] * emissions[s, k] * backward[s, k]
                backward[s - 1, j] += onward
                expected[groups[s], j, k] += forward[s - 1, j] * onward
    return log_normaliser, forward * backward, expected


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


def _minimum(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], size: int, max_steps: int = _MAX_STEPS
) -> np.ndarray:
    options = {"maxiter": max_steps, "maxcor": 6, "ftol": 1e-7}
    return optimize.minimize(loss, np.zeros(size), jac=True, method="L-BFGS-B", options=options).x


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

    weights[used], transitions, trust = parts(_minimum(loss, end + num_sources))
    return weights, transitions, trust


def fit_regression(
    scores: np.ndarray, features: sparse.csr_array, targets: np.ndarray, max_steps: int = _MAX_STEPS
) -> np.ndarray:
    """The same weights for sentences that stand alone, each with a share of every label."""
    weights, used = np.zeros((features.shape[1], scores.shape[1])), np.unique(features.indices)
    features = features[:, used]
    transposed = features.T.tocsr()

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        logs = special.log_softmax(scores + features @ flat.reshape(len(used), -1), axis=1)
        slopes = transposed @ (np.exp(logs) - targets)
        return np.square(flat).sum() / 2 - (targets * logs).sum(), slopes.ravel() + flat

    if len(used):
        weights[used] = _minimum(loss, weights[used].size, max_steps).reshape(len(used), -1)
    return weights


def fit_sharpness(
    chains: Chains,
    features: sparse.csr_array,
    trusted: np.ndarray,
    known: np.ndarray,
    docs: np.ndarray,
) -> float:
    """The power of the probabilities that best predicts held-out articles' labels.

    That makes them as sure as they are right. The arguments are those of ``fit_field``, and
    each sentence's article.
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
