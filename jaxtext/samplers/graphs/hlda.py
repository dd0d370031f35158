"""Gibbs sampling for hLDA under the nested Chinese restaurant process. Exact.

Paths are redrawn one document after another, with the topics integrated out, so a document can
open a new branch. Topics and level mixtures are then drawn, and all tokens' levels at once.
Slots are numbered as in ``paths``, and the prior is limited to trees that fit in them.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, PRNGKeyArray
from scipy import sparse

from jaxtext.ops.arrays import Carry, HostOrDevice, Scalar, jax_arrays, take
from jaxtext.ops.random import invert_cdf, log_dirichlet, peaked
from jaxtext.ops.special import log_dirichlet_multinomial, log_rising
from jaxtext.samplers.graphs import levels
from jaxtext.samplers.graphs.bags import fill_rows
from jaxtext.samplers.kernel import Draw, Kernel, Observation

_ROW_LENGTH = 128


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Data:
    """The tokens, sorted by document and then word, and the priors.

    Attributes:
        runs: 2 x tokens: where the copies of each token's word in its document start and stop.
        rows: The token in each place of rows that hold one document each; -1 in padding.
        row_offsets: The first row of each document, then the end.
    """

    tokens: levels.Tokens
    runs: Int[HostOrDevice, "2 tokens"]
    rows: Int[HostOrDevice, "rows places"]
    row_offsets: Int[HostOrDevice, " offsets"]
    alpha: Scalar
    beta: Scalar
    gamma: Scalar
    width: int = field(metadata={"static": True})
    num_words: int = field(metadata={"static": True})


class State(NamedTuple):
    paths: Int[Array, "docs depths"]
    levels: levels.Levels


def make_data(
    counts: sparse.csr_array, width: int, alpha: float, beta: float, gamma: float
) -> Data:
    ends = np.r_[0, np.cumsum(counts.data)].astype(np.int32)
    row_length = int(min(_ROW_LENGTH, np.diff(ends[counts.indptr]).max()))
    places, row_offsets = fill_rows(ends[counts.indptr], row_length)
    rows = np.full((row_offsets[-1], row_length), -1, np.int32)
    rows.ravel()[places] = np.arange(len(places))
    runs = np.repeat([ends[:-1], ends[1:]], counts.data, axis=1)
    priors = np.float32(alpha), np.float32(beta), np.float32(gamma)
    docs = np.repeat(np.arange(counts.shape[0], dtype=np.int32), np.diff(ends[counts.indptr]))
    words = np.repeat(counts.indices.astype(np.int32), counts.data)
    layout = levels.Tokens(words, docs), runs, rows, row_offsets.astype(np.int32)
    return Data(*layout, *priors, width=width, num_words=counts.shape[1])


def _repeats(depths: Array, runs: HostOrDevice, depth: int) -> tuple[Array, Array]:
    """Of a token's copies at its level in its document: how many come before it, and in all."""
    running = jnp.pad((depths[:, None] == jnp.arange(1, depth)).cumsum(0), ((1, 0), (0, 0)))
    column = jnp.maximum(depths - 1, 0)
    first = take(running, runs[0], column)
    before = take(running, jnp.arange(len(depths)), column)
    return before - first, take(running, runs[1], column) - first


def _choose(
    point: Array, scores: Float[Array, "layers width"], sizes: Array, parents: Array, gamma: Scalar
) -> Int[Array, " layers"]:
    """A path, as a place in each layer below the root: to a leaf, or on to a new branch."""
    num_layers, width = scores.shape
    layers, free = jnp.arange(num_layers), (sizes == 0).argmax(1)
    fresh = jnp.where(sizes[layers, free] == 0, scores[layers, free], -jnp.inf)
    # Every layer holds all other documents, so the first one's total is the root's size.
    onward = -jnp.log(sizes[0].sum() + gamma)[None]
    from_root = onward + jnp.log(gamma) + fresh.sum()
    logits = [jnp.pad(from_root, (0, width - 1), constant_values=-np.inf)]
    for j in range(num_layers):
        reach = onward[parents[j]] + jnp.log(sizes[j]) + scores[j]
        onward = reach - jnp.log(sizes[j] + gamma)
        last = j == num_layers - 1
        logits.append(reach if last else onward + jnp.log(gamma) + fresh[j + 1 :].sum())
    depth, place = jnp.divmod(invert_cdf(peaked(jnp.concatenate(logits)), point), width)
    path = []
    for j in reversed(range(num_layers)):
        path.append(jnp.where(j < depth, place, free[j]))
        place = jnp.where(j < depth, parents[j, place], place)
    return jnp.stack(path[::-1]).astype(jnp.int32)


def _redraw_paths(key: PRNGKeyArray, state: State, data: Data) -> State:
    (num_docs, depth), width = state.paths.shape, data.width
    depths, layers = state.levels.depths.astype(jnp.int32), jnp.arange(depth - 1)
    before, copies = _repeats(depths, data.runs, depth)
    # Root tokens and padding are given layer -1, which no score or count takes in.
    row_layers = jnp.where(data.rows >= 0, depths[data.rows] - 1, -1)
    row_cells = data.tokens.words[data.rows] * (depth - 1) + jnp.maximum(row_layers, 0)
    row_before, row_copies = before[data.rows], copies[data.rows]
    places = (state.paths[:, 1:] - 1) % width

    def visit(carry: Carry, doc: Carry) -> tuple[Carry, Array]:
        table, totals, sizes, parents = carry
        old, lengths, first, stop, point = doc
        own = old[:, None] == jnp.arange(width)
        totals, sizes = totals - own * lengths[:, None], sizes - own

        def score_row(row: Array, scores: Array) -> Array:
            mine = take(own, jnp.maximum(row_layers[row], 0)) * row_copies[row, :, None]
            counts = take(table, row_cells[row]) - mine + row_before[row, :, None]
            logs = jnp.log(jnp.maximum(counts, 0) + data.beta)
            chosen = (row_layers[row] == layers[:, None]).astype(logs.dtype)
            return scores + jnp.matmul(chosen, logs, precision="highest")

        scores = -log_rising(totals + data.num_words * data.beta, lengths[:, None])
        scores = jax.lax.fori_loop(first, stop, score_row, scores)
        new = _choose(point, scores, sizes, parents, data.gamma)

        def move_row(row: Array, table: Array) -> Array:
            columns = take(jnp.stack([old, new], 1), jnp.maximum(row_layers[row], 0))
            changes = (row_layers[row, :, None] >= 0) * jnp.array([-1, 1])
            cells = table.at[row_cells[row, :, None], columns]
            return cells.add(changes, mode="promise_in_bounds", wrap_negative_indices=False)

        table = jax.lax.fori_loop(first, stop, move_row, table)
        own = new[:, None] == jnp.arange(width)
        parents = jnp.where(own, jnp.pad(new[:-1], (1, 0))[:, None], parents)
        return (table, totals + own * lengths[:, None], sizes + own, parents), new

    word, empty = state.levels.word, jnp.zeros((depth - 1, width), jnp.int32)
    tree: Carry = (
        word[:, 1:].reshape(-1, width),
        word[:, 1:].sum(0).reshape(-1, width),
        empty.at[layers, places].add(1),
        empty.at[layers[1:], places[:, 1:]].max(places[:, :-1]),
    )
    lengths, bounds = state.levels.doc[:, 1:], (data.row_offsets[:-1], data.row_offsets[1:])
    docs = jax_arrays(places, lengths, *bounds, jax.random.uniform(key, (num_docs,)))
    (table, *_), places = jax.lax.scan(visit, tree, docs)
    word = word.at[:, 1:].set(table.reshape(len(word), -1))
    paths = state.paths.at[:, 1:].set(1 + layers * width + places)
    return State(paths, state.levels._replace(word=word))


def step(key: PRNGKeyArray, state: State, data: Data, sweep: Array) -> State:
    """One sweep."""
    path_key, phi_key, theta_key, level_key = jax.random.split(key, 4)
    paths, tallies = _redraw_paths(path_key, state, data)
    phi = levels.draw_topics(phi_key, tallies.word, data.beta)
    theta = jnp.exp(log_dirichlet(theta_key, tallies.doc + data.alpha))
    return State(paths, levels.draw_levels(level_key, phi, paths, theta, data.tokens))


def observe(state: State, data: Data) -> Observation:
    paths, tallies = state
    num_slots, width = tallies.word.shape[1], data.width
    sizes = jnp.bincount(paths.ravel(), length=num_slots)
    tables = jnp.log(data.gamma) + jax.lax.lgamma(jnp.maximum(sizes[1:], 1.0))
    terms = [
        log_dirichlet_multinomial(tallies.word, data.beta, axis=0),
        log_dirichlet_multinomial(tallies.doc, data.alpha),
        jnp.where(sizes[1:] > 0, tables, 0),
        -log_rising(data.gamma, sizes[:-width]),
    ]
    theta = tallies.doc + data.alpha
    used = jnp.zeros((num_slots, width), bool).at[paths[:, :-1], (paths[:, 1:] - 1) % width]
    means = {
        "counts": tallies.word.T,
        "beta": jnp.asarray(data.beta),
        "doc_topic": levels.by_node(theta / theta.sum(1, keepdims=True), paths, num_slots),
        "ends": jnp.arange(num_slots) == paths[:, -1:],
        "used": used.set(True),
    }
    traces = {"nodes": (sizes > 0).sum(), "root_share": tallies.doc[:, 0].sum() / tallies.doc.sum()}
    return Observation(jnp.concatenate(terms), traces, means)


def unpack(draw: Draw, data: Data) -> State:
    paths = draw["paths"]
    shape = data.num_words, 1 + (paths.shape[1] - 1) * data.width
    return State(paths, levels.tally(draw["levels"], paths, data.tokens, shape))


def pack(state: State, data: Data) -> Draw:
    return {"paths": state.paths, "levels": state.levels.depths}


KERNEL = Kernel(step, observe, unpack, pack)
