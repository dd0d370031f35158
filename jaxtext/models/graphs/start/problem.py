"""What the start of a GraphLDA chain is given."""

from typing import NamedTuple

import numpy as np
from scipy import sparse


class Problem(NamedTuple):
    """What is known. Nodes are numbered: known ones, then loose labels, then new ones.

    Attributes:
        counts: Documents x words.
        room: How many nodes each depth can hold.
        known: The depth of each node that has one, the root first; empty if there is none.
        routes: Known x known: the edges that a labelled document may take.
        num_loose: How many labels name a node whose depth is to be found.
        labels: Documents x labels, padded with -1.
        fixed: The paths of the first documents, which stay.
    """

    counts: sparse.csr_array
    room: np.ndarray
    known: np.ndarray
    routes: np.ndarray
    num_loose: int
    labels: np.ndarray
    fixed: np.ndarray

    @property
    def num_named(self) -> int:
        return len(self.known) + self.num_loose
