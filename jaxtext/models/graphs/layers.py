"""The slots of a layered graph: the root, then ``width`` for each layer below it."""

import numpy as np

from jaxtext._checks import check_count
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.memory import check_memory

MAX_DEPTH = 10
MAX_WIDTH = 1000


def check_shape(depth: int, width: int) -> None:
    check_count("depth", depth, minimum=2, maximum=MAX_DEPTH)
    check_count("width", width, maximum=MAX_WIDTH)


def check_switch(**values: object) -> None:
    for name, value in values.items():
        if not isinstance(value, bool | np.bool_):
            raise ValueError(f"{name} must be True or False, not {value!r}.")


def check_size(corpus: Corpus, depth: int, width: int, num_chains: int) -> None:
    """Refuse a job whose counts, drawn topics and running means alone cannot fit."""
    cells = (corpus.num_words + len(corpus)) * int(depth - 1) * int(width)
    advice = "run fewer chains, lower width, or prune the vocabulary with min_count"
    per_chain = 24 * cells + 16 * corpus.num_tokens
    check_memory(16 * corpus.num_tokens, advice, per_chain=per_chain, num_chains=num_chains)


def slot_depths(depth: int, width: int) -> np.ndarray:
    return np.r_[0, np.repeat(np.arange(1, depth), width)]


def option_counts(paths: np.ndarray, width: int) -> np.ndarray:
    """Slots x options: the paths that go on to each slot of the next layer, and then that end."""
    counts = np.zeros((1 + (paths.shape[1] - 1) * width, width + 1), np.int32)
    onward = np.pad(paths[:, 1:], ((0, 0), (0, 1)), constant_values=-1)
    np.add.at(counts, (paths, np.where(onward < 0, width, (onward - 1) % width)), paths >= 0)
    return counts


def by_child(options: np.ndarray, width: int) -> np.ndarray:
    """Parents x children, from slots x options."""
    table = np.zeros((len(options), len(options)))
    parents = np.arange(len(options) - width)[:, None]
    first_children = 1 + (parents + width - 1) // width * width
    table[parents, first_children + np.arange(width)] = options[:-width, :width]
    return table
