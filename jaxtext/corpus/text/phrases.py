"""Collocations: finding word sequences that act as one word, and joining them."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from jaxtext.corpus.text.tokenizer import GAP, Tokenizer
from jaxtext.corpus.text.tokens import Tokens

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


def _longest_matches(tokens: Tokens, phrases: Sequence[Phrase]) -> np.ndarray:
    """For each position, the number of the longest phrase that starts there, or -1."""
    index = {word: number for number, word in enumerate(tokens.vocabulary)}
    # A trie: node 0 is the root, and an edge is keyed by its node and its word.
    edges: dict[int, int] = {}
    ends = {}
    for number, phrase in enumerate(phrases):
        if all(word in index for word in phrase):
            node = 0
            for word in phrase:
                node = edges.setdefault(node * len(index) + index[word], len(edges) + 1)
            ends[node] = number
    matches = np.full(len(tokens.words), -1, np.int32)
    if not edges:
        return matches
    keys, children = np.array(sorted(edges.items())).T
    phrase_at = np.array([ends.get(node, -1) for node in range(len(edges) + 1)])
    continues = _continues(tokens)
    starts = np.flatnonzero(np.isin(tokens.words, keys[keys < len(index)]))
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


def join_phrases(tokens: Tokens, phrases: Sequence[Phrase]) -> Tokens:
    """Replace phrases by single tokens such as ``new_york``: leftmost first, then longest."""
    index = {word: number for number, word in enumerate(tokens.vocabulary)}
    joined = [index.setdefault("_".join(phrase), len(index)) for phrase in phrases]
    matches = _longest_matches(tokens, phrases)
    starts = np.flatnonzero(matches >= 0)
    words, keep, free = tokens.words.copy(), np.ones(len(matches), bool), 0
    for start, number in zip(starts.tolist(), matches[starts].tolist(), strict=True):
        if start >= free:
            free = start + len(phrases[number])
            words[start] = joined[number]
            keep[start + 1 : free] = False
    return Tokens(words, tokens.offsets, tuple(index)).where(keep)


def _strong_pairs(tokens: Tokens, keeps: Callable[[str], bool]) -> list[tuple[str, str]]:
    """Frequent neighbours with high normalised pointwise mutual information (Bouma, 2009)."""
    counts, size = tokens.word_counts(), len(tokens.vocabulary)
    eligible = np.array([keeps(word) for word in tokens.vocabulary], bool) & (counts >= _MIN_COUNT)
    first, second = tokens.words[:-1], tokens.words[1:]
    adjacent = eligible[first] & eligible[second] & _continues(tokens)[1:-1] & (first != second)
    pairs, together = np.unique(
        first[adjacent].astype(np.int64) * size + second[adjacent], return_counts=True
    )
    first, second = np.divmod(pairs, size)
    total = float(counts.sum())
    npmi = np.log(together * total / counts[first] / counts[second]) / np.log(total / together)
    strong = (together >= _MIN_COUNT) & (npmi >= _MIN_NPMI)
    spell = tokens.vocabulary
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
