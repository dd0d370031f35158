"""New documents under hPAM's fixed topics and priors, with their mixtures integrated out.

A document's state is a table of supertopics + 1 rows by subtopics + 1 columns, flattened. Cell 0
counts the root's own tokens; in a later row, column 0 counts the supertopic's own.
"""

from typing import NamedTuple

import numpy as np
from numpy import uint64

from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cpu.draws import uniforms

_MOVES_PER_TOKEN = 2


class Fixed(NamedTuple):
    """Words x topics, the root's prior, and the supertopics' priors with each one's total."""

    word_topic: np.ndarray
    root_alpha: np.ndarray
    super_alpha: np.ndarray
    super_totals: np.ndarray


@compiled(fastmath=True)
def _add_token(
    fixed: Fixed,
    word: int,
    table: np.ndarray,
    sizes: np.ndarray,
    running: np.ndarray,
    seed: uint64,
    counter: int,
) -> tuple[int, float]:
    """Draw a token's cell and count it. Also gives its probability times the root's total."""
    num_supers, num_columns = fixed.super_alpha.shape
    phi, alpha = fixed.word_topic[word], fixed.super_alpha
    subs = phi[num_supers:]
    running[0] = (fixed.root_alpha[0] + sizes[0]) * phi[0]
    for s in range(num_supers):
        row = table[(s + 1) * num_columns :]
        total = (alpha[s, 0] + row[0]) * phi[s + 1]
        for k in range(1, num_columns):
            total += (alpha[s, k] + row[k]) * subs[k]
        odds = (fixed.root_alpha[s + 1] + sizes[s + 1]) / (fixed.super_totals[s] + sizes[s + 1])
        running[s + 1] = running[s] + odds * total
    first, second = uniforms(seed, uint64(counter))
    probability, column = running[num_supers], 0
    branch = np.searchsorted(running[:num_supers], first * probability, side="right")
    if branch:
        row = table[branch * num_columns :]
        running[0] = (alpha[branch - 1, 0] + row[0]) * phi[branch]
        for k in range(1, num_columns):
            running[k] = running[k - 1] + (alpha[branch - 1, k] + row[k]) * subs[k]
        target = second * running[num_columns - 1]
        column = np.searchsorted(running[: num_columns - 1], target, side="right")
    table[branch * num_columns + column] += 1
    sizes[branch] += 1
    return branch * num_columns + column, probability


@compiled()
def fold_in(fixed: Fixed, words: np.ndarray, num_sweeps: int, seed: uint64) -> np.ndarray:
    """The probability of each cell for one more token, by Gibbs sampling after a burn-in."""
    num_rows, num_columns = len(fixed.root_alpha), fixed.super_alpha.shape[1]
    table, sizes = np.zeros(num_rows * num_columns), np.zeros(num_rows)
    cells, running = np.empty(len(words), np.int64), np.empty(max(num_rows, num_columns))
    mixtures, burn_in = np.zeros((num_rows, num_columns)), num_sweeps // 4
    for sweep in range(num_sweeps):
        for i, word in enumerate(words):
            if sweep:
                table[cells[i]] -= 1
                sizes[cells[i] // num_columns] -= 1
            counter = sweep * len(words) + i
            cells[i], _ = _add_token(fixed, word, table, sizes, running, seed, counter)
        if sweep >= burn_in:
            mixtures[0, 0] += fixed.root_alpha[0] + sizes[0]
            for s in range(1, num_rows):
                odds = (fixed.root_alpha[s] + sizes[s]) / (fixed.super_totals[s - 1] + sizes[s])
                for k in range(num_columns):
                    count = fixed.super_alpha[s - 1, k] + table[s * num_columns + k]
                    mixtures[s, k] += odds * count
    return mixtures / mixtures.sum()


@compiled()
def left_to_right(fixed: Fixed, words: np.ndarray, num_particles: int, seed: uint64) -> float:
    """A document's log probability, by a particle filter that is unbiased before logs."""
    num_rows, num_columns = len(fixed.root_alpha), fixed.super_alpha.shape[1]
    tables = np.zeros((num_particles, num_rows * num_columns))
    sizes, running = np.zeros((num_particles, num_rows)), np.empty(max(num_rows, num_columns))
    cells = np.zeros((num_particles, len(words)), np.int32)
    weights, total, counter = np.full(num_particles, 1 / num_particles), 0.0, 0
    for i, word in enumerate(words):
        for p in range(num_particles):
            counter += 1
            cells[p, i], probability = _add_token(
                fixed, word, tables[p], sizes[p], running, seed, counter
            )
            weights[p] *= probability
        total += np.log(weights.sum() / (fixed.root_alpha.sum() + i))
        weights /= weights.sum()
        if (weights**2).sum() * num_particles > 2:
            counter += 1
            points = (uniforms(seed, uint64(counter))[0] + np.arange(num_particles)) / num_particles
            parents = np.searchsorted(np.cumsum(weights)[:-1], points, side="right")
            tables, sizes, cells = tables[parents], sizes[parents], cells[parents]
            weights[:] = 1 / num_particles
        for p in range(num_particles):
            for _ in range(min(_MOVES_PER_TOKEN, i)):
                counter += 2
                earlier = int(uniforms(seed, uint64(counter - 1))[0] * i)
                tables[p, cells[p, earlier]] -= 1
                sizes[p, cells[p, earlier] // num_columns] -= 1
                cells[p, earlier], _ = _add_token(
                    fixed, words[earlier], tables[p], sizes[p], running, seed, counter
                )
    return total
