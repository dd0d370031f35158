"""Who may have written each document, in shapes that a kernel can use."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np


class Bylines(NamedTuple):
    """Each document's authors, by number, end to end.

    Attributes:
        authors: The author of each link.
        offsets: Where each document's links start, then where the last ones end.
        num_authors: Named authors, and then one anonymous author for each unsigned document.
    """

    authors: np.ndarray
    offsets: np.ndarray
    num_authors: int

    @property
    def sizes(self) -> np.ndarray:
        """How many authors each document has."""
        return np.diff(self.offsets)

    def of(self, doc: int) -> np.ndarray:
        return self.authors[self.offsets[doc] : self.offsets[doc + 1]]

    def by_width(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Documents in groups, each with a table of authors padded by -1 to a power of two.

        Padding at most doubles a byline, so a paper by hundreds costs the others nothing.
        """
        sizes = self.sizes
        widths = 2 ** np.ceil(np.log2(sizes)).astype(int)
        for width in np.unique(widths):
            docs = np.flatnonzero(widths == width).astype(np.int32)
            places = np.arange(width)
            links = np.minimum(self.offsets[docs, None] + places, len(self.authors) - 1)
            authors = np.where(places < sizes[docs, None], self.authors[links], -1)
            yield docs, authors.astype(np.int32)


def number_authors(
    bylines: Sequence[Sequence[str]], known: Sequence[str] = ()
) -> tuple[tuple[str, ...], Bylines]:
    """The known names and then new ones as they appear, with the bylines in those numbers."""
    names = tuple(dict.fromkeys([*known, *(name for byline in bylines for name in byline)]))
    numbers = {name: number for number, name in enumerate(names)}
    links: list[int] = []
    num_authors = len(names)
    for byline in bylines:
        links.extend([numbers[name] for name in byline] or [num_authors])
        num_authors += not byline
    offsets = np.cumsum([0, *(max(len(byline), 1) for byline in bylines)])
    return names, Bylines(np.array(links, np.int32), offsets, num_authors)
