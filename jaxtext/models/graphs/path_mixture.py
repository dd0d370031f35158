"""New documents under fixed topics, in models that give a document one path and level weights.

The weights follow from a few Beta variables: tau in GraphLDA, and the sticks of a Dirichlet in
hLDA. So a document's probability is a sum over paths of a small integral.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from jaxtext.corpus.corpus import Corpus, document_words
from jaxtext.models.graphs.nodes import NewDocuments
from jaxtext.ops.cpu.threads import for_each
from jaxtext.samplers.held_out.fixed_topics import seed_from

MAX_PATHS = 200_000
MAX_EXACT_STICKS = 2
# Terms that provably lie this many nats below the total so far are skipped.
_NEGLIGIBLE = 25.0
_CELLS_PER_CHUNK = 2**20
_TANGENTS = 64
_PRIOR_DRAWS = 1000
_PARTICLES = 256
_MOVES = 4
_TOKENS_PER_BLOCK = 32


class Posterior(NamedTuple):
    """A document's log probability, each path's probability, and each node's expected weight."""

    log_likelihood: float
    paths: np.ndarray
    mixture: np.ndarray


def _gauss_beta(size: int, a: float, b: float) -> tuple[np.ndarray, np.ndarray]:
    """Gauss-Jacobi points and weights for Beta(a, b), by Golub and Welsch's method.

    SciPy's own rule overflows when a or b is large.
    """
    n = np.arange(1, size)
    s = 2 * n + a + b - 2
    diagonal = np.r_[a / (a + b), (1 + (a - b) * (a + b - 2) / (s * (s + 2))) / 2]
    ratio = np.r_[1, ((n + a + b - 2)[1:] / (s - 1)[1:])]
    beside = np.sqrt(n * (n + a - 1) * (n + b - 1) * ratio / (s**2 * (s + 1)))
    points, vectors = linalg.eigh_tridiagonal(diagonal, beside)
    return points.clip(1e-12, 1 - 1e-12), (vectors[0] ** 2).clip(1e-300)


@lru_cache(64)
def _rule(size: int, shapes: tuple[tuple[float, float], ...]) -> tuple[np.ndarray, np.ndarray]:
    """Points x sticks, and log weights: a product rule, or Sobol points in more dimensions."""
    if len(shapes) > MAX_EXACT_STICKS:
        from scipy.stats import qmc

        points = qmc.Sobol(len(shapes), seed=0).random_base2(13)
        sticks = special.betaincinv(*np.transpose(shapes), points).clip(1e-12, 1 - 1e-12)
        return sticks, np.full(len(points), -np.log(len(points)))
    points, weights = (
        np.stack(np.meshgrid(*axes, indexing="ij"), -1).reshape(-1, len(shapes))
        for axes in zip(*(_gauss_beta(size, *shape) for shape in shapes), strict=True)
    )
    return points, np.log(weights).sum(1)


def enumerate_paths(steps: np.ndarray, exits: np.ndarray, depth: int) -> tuple[np.ndarray, ...]:
    """Every path from node 0, padded with -1, and its log probability.

    Args:
        steps: Parents x children: the probability of each edge.
        exits: The probability of stopping at each node.
        depth: The length of the longest path.
    """
    open_paths, reach = np.zeros((1, 1), int), np.zeros(1)
    paths, log_priors = [], []
    for length in range(1, depth + 1):
        stops = exits[open_paths[:, -1]]
        padding = (0, 0), (0, depth - length)
        paths.append(np.pad(open_paths[stops > 0], padding, constant_values=-1))
        log_priors.append(reach[stops > 0] + np.log(stops[stops > 0]))
        if (steps > 0).sum(1)[open_paths[:, -1]].sum() > MAX_PATHS:
            raise ValueError(
                f"The graph has over {MAX_PATHS:,} paths, too many to sum over: fit it with a "
                "smaller depth or width."
            )
        rows, children = np.nonzero((steps > 0)[open_paths[:, -1]])
        reach = reach[rows] + np.log(steps[open_paths[rows, -1], children])
        open_paths = np.c_[open_paths[rows], children]
    log_prior = np.concatenate(log_priors)
    return np.concatenate(paths), log_prior - special.logsumexp(log_prior)


@dataclass(frozen=True, eq=False)
class PathMixture:
    """Fixed topics, with a prior over paths and their level weights.

    Attributes:
        topic_word: Nodes x words.
        paths: Paths x depths, padded with -1.
        log_prior: The log probability of each path.
        shapes: The two parameters of each Beta variable.
        weights: From rows x Beta variables and each row's last depth, to rows x depths.
        log_costs: Added to ``log_prior`` for each token. Then only ``place`` is of use.
    """

    topic_word: np.ndarray
    paths: np.ndarray
    log_prior: np.ndarray
    shapes: tuple[tuple[float, float], ...]
    weights: Callable[[np.ndarray, np.ndarray], np.ndarray]
    log_costs: np.ndarray | float = 0.0

    @cached_property
    def _ends(self) -> np.ndarray:
        return (self.paths >= 0).sum(1) - 1

    def place(self, corpus: Corpus) -> NewDocuments:
        """Each document's mixture, its most probable path, and how surely it ends there."""
        ends, size = self.paths[np.arange(len(self.paths)), self._ends], len(corpus)
        mixtures, best = np.zeros((size, len(self.topic_word))), np.zeros(size, int)

        def place(doc: int) -> float:
            _, chances, weights = self.posterior(document_words(corpus, doc))
            mixtures[doc], best[doc] = weights / weights.sum(), chances.argmax()
            return min(chances[ends == ends[best[doc]]].sum(), 1)

        certainties = np.array(for_each(place, size), float)
        return NewDocuments(mixtures, self.paths[best], certainties)

    def score(self, words: np.ndarray, method: str, seen: int) -> float:
        if method == "exact":
            return self.posterior(words).log_likelihood
        if method == "completion":
            weights = self.posterior(words[:seen]).mixture
            return float(np.log(weights @ self.topic_word[:, words[seen:]]).sum())
        estimate = self.empirical if method == "empirical" else self.left_to_right
        return estimate(np.random.default_rng(seed_from(words)), words)

    def _columns(self, words: np.ndarray) -> np.ndarray:
        """Nodes x these words, with a last row of zeros for the -1 in paths."""
        return np.pad(self.topic_word[:, words], ((0, 1), (0, 0)))

    def posterior(self, words: np.ndarray) -> Posterior:
        """By quadrature. The peak narrows as the root of the length, and the grid with it."""
        distinct, counts = np.unique(words, return_counts=True)
        phi, size = self._columns(distinct), 16 + 8 * int(np.sqrt(len(words)) / 3.2)
        sticks, log_rule = _rule(size, self.shapes)
        grids = [self.weights(sticks, np.full(len(sticks), e)) for e in range(self.paths.shape[1])]
        priors = self.log_prior + len(words) * self.log_costs
        bounds = self._bounds(phi, counts) + priors
        scores, means = np.full(len(bounds), -np.inf), np.zeros(self.paths.shape)
        total = -np.inf
        for path in np.argsort(-bounds, kind="stable"):
            if bounds[path] < total - _NEGLIGIBLE:
                break
            grid, log_prior = grids[self._ends[path]], log_rule + priors[path]
            terms = _log_terms(grid, log_prior, phi[self.paths[path]], counts, total)
            odds = np.exp(terms - terms.max())
            scores[path], means[path] = terms.max() + np.log(odds.sum()), odds @ grid / odds.sum()
            total = np.logaddexp(total, scores[path])
        chances = np.exp(scores - total)
        mixture = np.bincount(self.paths.ravel() + 1, (chances[:, None] * means).ravel(), len(phi))
        return Posterior(float(total), chances, mixture[1:])

    def _bounds(self, phi: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """For each path, a log likelihood that no weights can beat, by Jensen's inequality."""
        if not len(counts):
            return np.zeros(len(self.paths))
        bounds, shares = [], counts / counts.sum()
        step = max(_CELLS_PER_CHUNK // (len(counts) * self.paths.shape[1]), 1)
        for first in range(0, len(self.paths), step):
            paths = self.paths[first : first + step]
            topics, weights, slopes = phi[paths], (paths >= 0) / (paths >= 0).sum(1)[:, None], 1
            for _ in range(3):
                weights = weights * slopes
                mixtures = np.einsum("pj,pjw->pw", weights, topics)
                slopes = np.einsum("pjw,pw->pj", topics, shares / mixtures)
            bounds.append(np.log(mixtures) @ counts + counts.sum() * np.log(np.max(slopes, 1)))
        return np.concatenate(bounds)

    def _draw(self, rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        """Paths, and the logits of the Beta variables, from the prior."""
        a, b = np.transpose(self.shapes)
        sticks = rng.beta(a, b, (size, len(self.shapes)))
        paths = rng.choice(len(self.paths), size, p=special.softmax(self.log_prior))
        return paths, special.logit(sticks.clip(1e-300, 1 - 1e-16))

    def _log_words(self, paths: np.ndarray, logits: np.ndarray, phi: np.ndarray) -> np.ndarray:
        """Draws x words: each word's log probability."""
        mixtures = np.zeros((len(paths), len(phi)))
        weights = self.weights(special.expit(logits), self._ends[paths])
        mixtures[np.arange(len(paths))[:, None], self.paths[paths]] = weights
        return np.log(mixtures @ phi)

    def empirical(self, rng: np.random.Generator, words: np.ndarray) -> float:
        """The log of the mean likelihood over draws from the prior."""
        distinct, counts = np.unique(words, return_counts=True)
        scores = self._log_words(*self._draw(rng, _PRIOR_DRAWS), self._columns(distinct)) @ counts
        return float(special.logsumexp(scores) - np.log(_PRIOR_DRAWS))

    def left_to_right(self, rng: np.random.Generator, words: np.ndarray) -> float:
        """A particle filter over the path and its weights, with the levels summed out."""
        paths, logits = self._draw(rng, _PARTICLES)
        log_weights, total, done = np.zeros(_PARTICLES), 0.0, 0
        while done < len(words):
            block = self._columns(words[done : done + _TOKENS_PER_BLOCK])
            running = log_weights[:, None] + self._log_words(paths, logits, block).cumsum(1)
            odds = np.exp(running - running.max(0))
            worn = 2 * odds.sum(0) ** 2 < _PARTICLES * (odds**2).sum(0)
            last = worn.argmax() if worn.any() else len(worn) - 1
            log_weights, done = running[:, last], done + last + 1
            if worn[last]:
                total += special.logsumexp(log_weights) - np.log(_PARTICLES)
                kept = rng.choice(_PARTICLES, _PARTICLES, p=special.softmax(log_weights))
                paths, logits = self._moved(rng, paths[kept], logits[kept], words[:done])
                log_weights = np.zeros(_PARTICLES)
        return float(total + special.logsumexp(log_weights) - np.log(_PARTICLES))

    @cached_property
    def _neighbours(self) -> list[tuple[np.ndarray, ...]]:
        """Groups of paths that differ at one depth only; for the root's depth, all paths."""
        groupings: list[tuple[np.ndarray, ...]] = []
        for depth in range(self.paths.shape[1]):
            rest = np.delete(self.paths, depth, axis=1) * (depth > 0)
            _, group, sizes = np.unique(rest, axis=0, return_inverse=True, return_counts=True)
            group = group.ravel()
            groupings.append((np.argsort(group), (sizes.cumsum() - sizes)[group], sizes[group]))
        return groupings

    def _moved(
        self, rng: np.random.Generator, paths: np.ndarray, logits: np.ndarray, seen: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Metropolis steps, with symmetric proposals, on the posterior given the words so far."""
        distinct, counts = np.unique(seen, return_counts=True)
        phi, (a, b) = self._columns(distinct), np.transpose(self.shapes)

        def log_density(paths: np.ndarray, logits: np.ndarray) -> np.ndarray:
            prior = special.log_expit(logits) @ a + special.log_expit(-logits) @ b
            return self._log_words(paths, logits, phi) @ counts + prior + self.log_prior[paths]

        current = log_density(paths, logits)
        for _ in range(_MOVES):
            for members, starts, sizes in self._neighbours:
                others = members[starts[paths] + rng.integers(sizes[paths])]
                others = np.where(rng.random(_PARTICLES) < 0.75, others, paths)
                shifted = logits + rng.normal(0, 4 / np.sqrt(len(seen)), logits.shape)
                proposed = log_density(others, shifted)
                taken = -rng.exponential(size=_PARTICLES) < proposed - current
                paths, current = np.where(taken, others, paths), np.where(taken, proposed, current)
                logits = np.where(taken[:, None], shifted, logits)
        return paths, logits


def _log_terms(
    grid: np.ndarray, log_prior: np.ndarray, topics: np.ndarray, counts: np.ndarray, floor: float
) -> np.ndarray:
    """Each grid point's log term. The likelihood is concave, so tangents rule most points out."""
    if len(grid) <= 2 * _TANGENTS:
        return np.log(grid @ topics) @ counts + log_prior
    probes = np.arange(_TANGENTS) * int(0.618 * len(grid)) % len(grid)
    mixtures = grid[probes] @ topics
    values, slopes = np.log(mixtures) @ counts, (counts / mixtures) @ topics.T
    bounds = (slopes @ grid.T + values[:, None]).min(0) - counts.sum() + log_prior
    terms = np.full(len(grid), -np.inf)
    terms[probes] = values + log_prior[probes]
    points = np.flatnonzero(bounds > max(floor, terms.max()) - _NEGLIGIBLE)
    for part in np.array_split(points, 1 + len(points) * len(counts) // _CELLS_PER_CHUNK):
        terms[part] = np.log(grid[part] @ topics) @ counts + log_prior[part]
    return terms
