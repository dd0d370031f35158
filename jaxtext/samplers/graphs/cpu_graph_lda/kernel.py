"""A sweep: moves of the graph's structure, the priors, and then each document in turn. Exact.

The sticks and shares are drawn after the moves that integrate them out, and before the documents
condition on them. A chain runs on one thread, and chains share the cores.
"""

import numpy as np

from jaxtext.ops.cpu import threads
from jaxtext.ops.cpu.compiler import compiled
from jaxtext.samplers.graphs.cpu_graph_lda import moves, priors
from jaxtext.samplers.graphs.cpu_graph_lda.state import (
    Data,
    State,
    length_of,
    level_weights,
    plain,
    tally,
)
from jaxtext.samplers.host_kernel import Arrays, Generators, HostKernel, chain_of

# On even sweeps, and on odd ones.
_MOVES = np.array(
    [
        [moves.SPLIT_OR_MERGE, moves.MOVE_SUBTREE],
        [moves.SPLIT_OR_MERGE, moves.SWAP_WITH_PARENT],
    ]
)


@compiled()
def _sweep(rng: np.random.Generator, state: State, data: Data) -> None:
    usage = priors.usage_of(state, data)
    priors.swap_neighbours(rng, state, data, usage)
    if data.learn_priors:
        priors.redraw_priors(rng, state, data, usage)
    priors.draw_terms(rng, state, data, usage)
    main = moves.main_paths(usage, state.paths.shape[1], data.width)
    for doc in range(len(state.paths)):
        if doc >= data.num_fixed:
            moves.redraw_path(rng, state, data, doc, usage, main)
        moves.redraw_levels(rng, state, data, doc)


def step(generators: Generators, state: State, data: Data, sweep: int, rounds: int = 1) -> None:
    """One sweep, with as many moves of the structure as ``rounds`` sweeps have."""
    kinds = _MOVES[(sweep + np.arange(rounds)) % 2].ravel()

    def run(chain: int) -> None:
        rng, own = generators[chain], chain_of(state, chain)
        moves.restructure(rng, own, data, kinds)
        _sweep(rng, own, data)

    threads.for_each(run, len(generators), len(data.words))


@compiled()
def _log_joint(state: State, data: Data) -> float:
    total = priors.log_prior(state, data, priors.usage_of(state, data))
    total += priors.log_words(state, priors.cells_by_count(state), float(state.priors[0]))
    for doc in range(len(state.paths)):
        size, steps_back = length_of(state.paths[doc]), 0
        for token in range(data.offsets[doc], data.offsets[doc + 1]):
            steps_back += size - 1 - state.levels[token]
        total += moves.log_tau(data, float(state.logit_taus[doc]), doc, size, steps_back)
    return total - data.learn_priors * (state.priors[0] + state.priors[1])


@compiled()
def _count_options(state: State, data: Data) -> np.ndarray:
    return priors.usage_of(state, data).options


def _options(state: State, data: Data) -> np.ndarray:
    chains = range(len(state.paths))
    return np.stack([_count_options(chain_of(state, chain), data) for chain in chains])


def traces(state: State, data: Data) -> Arrays:
    chains, (beta, gamma) = range(len(state.paths)), state.priors.T.copy()
    return {
        "log_joint": np.array([_log_joint(chain_of(state, chain), data) for chain in chains]),
        "nodes": np.count_nonzero(state.sizes, axis=1),
        "edges": np.count_nonzero(_options(state, data)[..., :-1], axis=(1, 2)),
        "path_length": (state.paths >= 0).sum(2).mean(1),
        "tau": (1 / (1 + np.exp(-state.logit_taus.astype(float)))).mean(1),
    } | ({"beta": beta, "gamma": gamma} if data.learn_priors else {})


@compiled()
def _fill_mixtures(state: State, mixtures: np.ndarray) -> None:
    for doc, path in enumerate(state.paths):
        weights = level_weights(float(state.logit_taus[doc]), length_of(path))
        for level, weight in enumerate(weights):
            mixtures[doc, path[level]] = weight


def means(state: State, data: Data) -> Arrays:
    options, (num_chains, num_slots) = _options(state, data), state.sizes.shape
    doc_topic = np.zeros((*state.paths.shape[:2], num_slots), np.float32)
    for chain in range(num_chains):
        _fill_mixtures(chain_of(state, chain), doc_topic[chain])
    steps = np.zeros(options.shape, np.float32)
    steps[..., -1] = 1
    inner, gamma = options[:, : -data.width], state.priors[:, 1, None, None]
    steps[:, : -data.width] = priors.mean_steps(state.orders, inner, data.alpha, gamma)
    return {
        "counts": state.word.swapaxes(1, 2).astype(np.float32, order="C"),
        "beta": state.priors[:, 0].copy(),
        "doc_topic": doc_topic,
        "ends": (np.arange(num_slots) == state.paths.max(2, keepdims=True)).astype(np.float32),
        "steps": steps,
        "used": (options[..., :-1] > 0).astype(np.float32),
    }


@compiled()
def _tally(state: State, data: Data) -> None:
    width = data.width
    for child in data.given[:, 1]:
        level = (state.named[child] - 1) // width
        for parent in range(max(1 + (level - 1) * width, 0), 1 + level * width):
            state.routes[parent, (state.named[child] - 1) % width] = False
    for edge in data.given:
        state.routes[state.named[edge[0]], (state.named[edge[1]] - 1) % width] = True
    for doc in range(len(state.paths)):
        tally(state, data, doc, plain(1))


def unpack(draws: Arrays, data: Data) -> State:
    num_chains, num_slots = len(draws["paths"]), draws["orders"].shape[1] + data.width
    state = State(
        draws["paths"].astype(np.int32, order="C"),
        draws["levels"].astype(np.uint8, order="C"),
        draws["logit_taus"].astype(np.float32, order="C"),
        draws["orders"].astype(np.int32, order="C"),
        draws["named"].astype(np.int32, order="C"),
        np.stack([draws["beta"], draws["gamma"]], 1, dtype=np.float32),
        np.ones((num_chains, num_slots, data.width), bool),
        np.zeros((num_chains, data.num_words, num_slots), np.int32),
        *np.zeros((2, num_chains, num_slots), np.int32),
    )
    threads.for_each(lambda c: _tally(chain_of(state, c), data), num_chains, len(data.words))
    return state


def pack(state: State, data: Data) -> Arrays:
    draws = {name: getattr(state, name).copy() for name in State._fields[:5]}
    return draws | {"beta": state.priors[:, 0].copy(), "gamma": state.priors[:, 1].copy()}


KERNEL = HostKernel(step, traces, means, unpack, pack)
