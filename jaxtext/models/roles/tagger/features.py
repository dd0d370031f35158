"""What the tagger sees of a sentence: its words, pairs and phrases, its cue lists and its place."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse, special

from jaxtext.corpus.sentences.places import Places, codes
from jaxtext.ops.vectors import members

Phrase = tuple[int, ...]

_DOMAIN_PRIOR = 5
_KNOTS = 4


def _pair_keys(places: Places) -> np.ndarray:
    """A number for each token and the word before it; a sentence's start counts as a word."""
    corpus = places.corpus
    before = np.roll(corpus.words, 1).astype(np.int64)
    before[np.diff(places.of_tokens, prepend=-1) != 0] = corpus.num_words
    return before * corpus.num_words + corpus.words


@dataclass(frozen=True, eq=False)
class Terms:
    """Numbered terms: every word, then the pairs with these sorted keys, then longer cues."""

    num_words: int
    pairs: np.ndarray
    cues: list[list[Phrase]]

    @classmethod
    def of(cls, corpora: Sequence[Places], cues: list[list[Phrase]]) -> "Terms":
        """The words that these corpora share, their pairs that occur twice, and the cues."""
        size = corpora[0].corpus.num_words
        keys, counts = np.unique(np.concatenate([*map(_pair_keys, corpora)]), return_counts=True)
        cue_pairs = [cue[0] * size + cue[1] for listed in cues for cue in listed if len(cue) == 2]
        return cls(size, np.union1d(keys[counts > 1], np.array(cue_pairs, np.int64)), cues)

    @cached_property
    def phrases(self) -> list[Phrase]:
        return sorted({cue for listed in self.cues for cue in listed if len(cue) > 2})

    def __len__(self) -> int:
        return self.num_words + len(self.pairs) + len(self.phrases)

    @cached_property
    def lists(self) -> list[np.ndarray]:
        """The terms of each list of cues."""
        long = {cue: len(self) - len(self.phrases) + i for i, cue in enumerate(self.phrases)}

        def number(cue: Phrase) -> int:
            if len(cue) != 2:
                return long.get(cue, cue[0])
            return self.num_words + int(self.pairs.searchsorted(cue[0] * self.num_words + cue[1]))

        return [np.array(list(map(number, listed)), int) for listed in self.cues]

    def spell(self, term: int, vocabulary: Sequence[str]) -> str:
        pair, phrase = term - self.num_words, term - self.num_words - len(self.pairs)
        if pair < 0:
            return vocabulary[term]
        words = self.phrases[phrase] if phrase >= 0 else divmod(self.pairs[pair], self.num_words)
        return " ".join(vocabulary[word] for word in words if word < self.num_words)

    def find(self, places: Places) -> sparse.csr_array:
        """Sentences x terms: 1 where a sentence holds a term."""
        words, owners, keys = places.corpus.words, places.of_tokens, _pair_keys(places)
        pairs = self.pairs.searchsorted(keys)
        listed = np.append(self.pairs, -1)[pairs] == keys
        rows, columns = [owners, owners[listed]], [words, self.num_words + pairs[listed]]
        order = np.argsort(words, kind="stable")
        firsts = words[order].searchsorted(np.arange(self.num_words + 1))
        ends = places.sentences.offsets[1:]
        for term, phrase in enumerate(self.phrases, self.num_words + len(self.pairs)):
            found = order[firsts[phrase[0]] : firsts[phrase[0] + 1]]
            found = found[found + len(phrase) <= ends[owners[found]]]
            for shift, word in enumerate(phrase[1:], 1):
                found = found[words[found + shift] == word]
            rows.append(owners[found])
            columns.append(np.full(len(found), term))
        cells = np.concatenate(rows), np.concatenate(columns)
        present = np.ones(len(cells[0]), bool)
        return sparse.csr_array((present, cells), (len(places), len(self))).astype(float)


def dispersion(places: Places, matrix: sparse.csr_array) -> np.ndarray:
    """How many articles each term is in, against the number if it fell at random; at most 1.

    A word of an article's subject recurs within it, and so falls well short of 1.
    """
    counts, which = np.unique(matrix.sum(0), return_inverse=True)
    sizes, repeats = np.unique(np.bincount(places.docs), return_counts=True)
    expected = (1 - (1 - counts[:, None] / len(places)) ** sizes) @ repeats
    by_article = members(places.docs, len(places.corpus)) @ matrix
    spread = np.bincount(by_article.indices, minlength=matrix.shape[1])
    return np.where(spread > 0, np.minimum(spread / np.maximum(expected[which], 1), 1), 1)


def domain_bias(places: Places, matrix: sparse.csr_array) -> np.ndarray:
    """In nats, how far each term's spread over the domains is from that of all sentences."""
    domains = codes(places.domains, list(dict.fromkeys(places.domains)))[places.docs]
    shares, totals = np.bincount(domains) / len(domains), matrix.sum(0)
    counts = (members(domains, len(shares)) @ matrix).tocoo()
    own, rest = shares[counts.row], _DOMAIN_PRIOR / (totals + _DOMAIN_PRIOR)
    smoothed = counts.data / (totals[counts.col] + _DOMAIN_PRIOR) + rest[counts.col] * own
    present = np.bincount(counts.col, special.rel_entr(smoothed, own), len(totals))
    return present + (1 - np.bincount(counts.col, own, len(totals))) * special.xlogy(rest, rest)


def place_features(places: Places, sections: Sequence[str | None]) -> sparse.csr_array:
    """A curve along the section, with its first and last sentence: for all, then for each."""
    curve = np.maximum(0, 1 - abs(places.positions[:, None] * (_KNOTS - 1) - np.arange(_KNOTS)))
    shared = np.c_[curve, places.ranks == 0, places.ranks == places.run_sizes - 1]
    shared = np.c_[shared, np.ones(len(places))]
    section = codes(places.sections, sections)
    own = [sparse.diags_array(1.0 * (section == k)) for k in range(len(sections))]
    shared = sparse.csr_array(shared)
    return sparse.hstack([shared, *(rows @ shared for rows in own)], "csr")


def cue_features(places: Places, matrix: sparse.csr_array, terms: Terms) -> np.ndarray:
    """Sentences x lists x 4, from each list's terms.

    These are the roots of the numbers of its words and of its phrases in the sentence; whether
    it was met earlier in the section; and whether it is met here first. A list that has phrases
    is met only through those, as they are the surer sign.
    """
    features = np.zeros((len(places), len(terms.lists), 4))
    columns = matrix.tocsc()
    for number, listed in enumerate(terms.lists):
        long = listed >= terms.num_words
        words, phrases = columns[:, listed[~long]].sum(1), columns[:, listed[long]].sum(1)
        met = (phrases if long.any() else words) > 0
        earlier = places.earlier(met) > 0
        features[:, number] = np.c_[np.sqrt(words), np.sqrt(phrases), earlier, met & ~earlier]
    return features
