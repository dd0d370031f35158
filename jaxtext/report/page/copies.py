"""Documents that repeat one another, wholly or nearly, as reposts and quotations do."""

import numpy as np

from jaxtext.analysis.blocks import words_of
from jaxtext.corpus.corpus import Corpus

_SKETCH_SIZE = 64
_MAX_TOKENS = 20_000
_LEAST_SHARED = 0.6
_MIXER = np.uint64(0x9E3779B97F4A7C15)


class Copies:
    """Two documents are copies if they share most of their runs of three words."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus = corpus
        self.firsts = corpus._first_copies
        self.is_repeat = self.firsts != np.arange(len(corpus))
        self._sketches: dict[int, frozenset[int]] = {}

    def groups(self, docs: np.ndarray, limit: int) -> list[list[int]]:
        """The documents in order, each with its later copies, until one would pass the limit."""
        groups: list[list[int]] = []
        for doc in docs.tolist():
            if group := next((group for group in groups if self._match(group[0], doc)), None):
                group.append(doc)
            elif len(groups) < limit:
                groups.append([doc])
            else:
                break
        return groups

    def _match(self, doc: int, other: int) -> bool:
        own, theirs = self._sketch(self.firsts[doc]), self._sketch(self.firsts[other])
        return len(own & theirs) >= _LEAST_SHARED * max(len(own), len(theirs))

    def _sketch(self, doc: int) -> frozenset[int]:
        """The smallest hashes of its runs: a sample that two documents draw alike."""
        if doc not in self._sketches:
            words = words_of(self.corpus, doc)[:_MAX_TOKENS].astype(np.uint64) + 1
            hashes = np.zeros(max(len(words) - 2, 1), np.uint64)
            for shift in range(min(len(words), 3)):
                hashes = (hashes + words[shift : shift + len(hashes)]) * _MIXER
            self._sketches[doc] = frozenset(np.unique(hashes)[:_SKETCH_SIZE].tolist())
        return self._sketches[doc]
