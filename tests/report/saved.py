"""A small fit of each model, opened from the stored runs so that no sampler is compiled."""

import functools
from pathlib import Path

import pytest

import jaxtext as jt

FOLDER = Path(__file__).parents[1] / "contract" / "saved" / "format-1"
NAMES = [
    *("lda-numba", "author-topic-numba", "author-model", "naive-bayes", "lsa", "graph-lda"),
    *("hlda", "hpam", "sent-lda-s", "sent-lda-w", "multicorpus-lda", "dmr", "role-tagger"),
]


def models(slow=()):
    marks = {name: [pytest.mark.slow] * (name in slow) for name in NAMES}
    return pytest.mark.parametrize("name", [pytest.param(n, marks=marks[n]) for n in NAMES])


every_model = models()


@functools.cache
def fitted(name):
    return jt.load(FOLDER / f"{name}.jaxtext")
