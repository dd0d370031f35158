"""Collocations: finding word sequences that act as one word, and joining them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from jaxtext.corpus.text.tokenizer import GAP, Tokenizer
from jaxtext.corpus.text.tokens import Tokens

if TYPE_CHECKING:
    from scipy import sparse

Phrase = tuple[str, ...]
_MIN_COUNT = 5
_MIN_NPMI = 0.5
_COMPOUND = re.compile(r"(?<![\w-])\w++(?:[-\u2010\u2011]\w++){2,}")


class Compounds(Counter[str]):
    """Counts of words such as "winner-take-all", whose hyphens are lost in the tokens."""

    def counting(self, texts: Iterable[str]) -> Iterator[str]:
        """The same texts, counted as they pass."""
        for text in texts:
            self.update(_COMPOUND.findall(text))
            yield text

    def frequent(self, tokenizer: Tokenizer) -> list[Phrase]:
        """Those that recur and hold a kept word, as phrases."""
        counts = Counter[Phrase]()
        for compound, count in self.items() if tokenizer.function is None else ():
            counts[tuple(tokenizer._split(compound))] += count
        return [
            words
            for words, count in counts.items()
            if count >= _MIN_COUNT and GAP not in words and any(map(tokenizer._keeps, words))
        ]


def _continues(tokens: Tokens) -> np.ndarray:
    """Whether each position, and the one past the end, is in the same row as the one before."""
    continues = np.ones(len(tokens.words) + 1, bool)
    continues[tokens.offsets] = False
    return continues


def _matcher(
    vocabulary: Sequence[str], phrases: Sequence[Phrase]
) -> Callable[[Tokens], np.ndarray]:
    """Gives each position the number of the longest phrase that starts there, or -1."""
    index = {word: number for number, word in enumerate(vocabulary)}
    # A trie: node 0 is the root, and an edge is keyed by its node and its word.
    edges: dict[int, int] = {}
    ends = {}
    for number, phrase in enumerate(phrases):
        if all(word in index for word in phrase):
            node = 0
            for word in phrase:
                node = edges.setdefault(node * len(index) + index[word], len(edges) + 1)
            ends[node] = number
    if not edges:
        return lambda tokens: np.full(len(tokens.words), -1, np.int32)
    keys, children = np.array(sorted(edges.items())).T
    phrase_at = np.array([ends.get(node, -1) for node in range(len(edges) + 1)])
    is_first = np.isin(np.arange(len(index)), keys)

    def longest_matches(tokens: Tokens) -> np.ndarray:
        matches, continues = np.full(len(tokens.words), -1, np.int32), _continues(tokens)
        starts = np.flatnonzero(is_first[tokens.words])
        nodes, depth = np.zeros(len(starts), np.int64), 0
        while len(starts):
            wanted = nodes * len(index) + tokens.words[starts + depth]
            edge = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            found = keys[edge] == wanted
            starts, nodes, depth = starts[found], children[edge[found]], depth + 1
            complete = phrase_at[nodes] >= 0
            matches[starts[complete]] = phrase_at[nodes[complete]]
            alive = continues[starts + depth]
            starts, nodes = starts[alive], nodes[alive]
        return matches

    return longest_matches


def join_phrases(tokens: Tokens, phrases: Sequence[Phrase]) -> Tokens:
    """Replace phrases by single tokens such as ``new_york``: leftmost first, then longest."""
    if not phrases:
        return tokens
    index = {word: number for number, word in enumerate(tokens.vocabulary)}
    joined = [index.setdefault("_".join(phrase), len(index)) for phrase in phrases]
    longest_matches = _matcher(tokens.vocabulary, phrases)

    def join(block: Tokens) -> Tokens:
        matches = longest_matches(block)
        starts = np.flatnonzero(matches >= 0)
        words, keep, free = block.words.copy(), np.ones(len(matches), bool), 0
        for start, number in zip(starts.tolist(), matches[starts].tolist(), strict=True):
            if start >= free:
                free = start + len(phrases[number])
                words[start] = joined[number]
                keep[start + 1 : free] = False
        return block._replace(words=words).where(keep)

    return Tokens.joined(map(join, tokens.blocks("Joining phrases")), tuple(index))


def _neighbours(tokens: Tokens, eligible: np.ndarray) -> "sparse.coo_array":
    """How often each of the eligible words is followed by each other one."""
    from scipy import sparse

    # Sums of like size are merged, so that no entry is copied more than a few times.
    sums = [sparse.csr_array((len(eligible),) * 2, dtype=np.int64)]
    for block in tokens.blocks("Finding phrases"):
        first, second = block.words[:-1], block.words[1:]
        adjacent = eligible[first] & eligible[second] & _continues(block)[1:-1] & (first != second)
        entries = np.ones(adjacent.sum(), np.int64), (first[adjacent], second[adjacent])
        sums.append(sparse.csr_array(entries, sums[0].shape))
        while len(sums) > 1 and 4 * sums[-1].nnz >= sums[-2].nnz:
            sums.append(sums.pop() + sums.pop())
    total = sum(sums[-2::-1], sums[-1])
    total.data[total.data < _MIN_COUNT] = 0
    total.eliminate_zeros()
    total.sort_indices()
    return total.tocoo()


def _strong_pairs(tokens: Tokens, keeps: Callable[[str], bool]) -> list[tuple[str, str]]:
    """Frequent neighbours with high normalised pointwise mutual information (Bouma, 2009)."""
    counts, spell = tokens.word_counts(), tokens.vocabulary
    eligible = np.array([keeps(word) for word in spell], bool) & (counts >= _MIN_COUNT)
    if not eligible.any():
        return []
    pairs, total = _neighbours(tokens, eligible), float(counts.sum())
    first, second, together = pairs.row, pairs.col, pairs.data
    npmi = np.log(together * total / counts[first] / counts[second]) / np.log(total / together)
    strong = npmi >= _MIN_NPMI
    return [(spell[a], spell[b]) for a, b in zip(first[strong], second[strong], strict=True)]


def find_phrases(
    tokens: Tokens, keeps: Callable[[str], bool], compounds: Sequence[Phrase]
) -> tuple[Phrase, ...]:
    """The compounds, then strong pairs of kept words, then strong pairs among the results."""
    parts = {"_".join(compound): compound for compound in compounds}
    for is_first in True, False:
        pairs = _strong_pairs(join_phrases(tokens, list(parts.values())), keeps)
        longer = [
            (*parts.get(first, [first]), *parts.get(second, [second]))
            for first, second in pairs
            if is_first or first in parts or second in parts
        ]
        parts |= {"_".join(phrase): phrase for phrase in longer}
    return tuple(sorted(parts.values()))
