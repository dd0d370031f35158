"""The data set in its splits, and a cache that lets the experiment resume."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

import jaxtext as jt
from jaxtext.models.roles.cues.lists import Cues, read_cue_words

LABELS = ["AIM", "OWN", "CONT", "BASE", "MISC"]
Tables = Iterator[tuple[str, pd.DataFrame]]


@dataclass(frozen=True)
class Study:
    """Where the data and the cache lie, the grid's prior totals, and the chains' lengths."""

    folder: Path
    cache: Path
    alphas: Sequence[int] = (50, 100, 0)
    betas: Sequence[int] = (50, 100, 500)
    short: int = 150
    long: int = 6000
    encoder: str | None = None

    def read(self, subset: str, **options: Any) -> jt.Corpus:
        return jt.read_sentences(self.folder, subset=subset, **options)

    def nicta(self, split: str) -> jt.Corpus:
        """The abstracts of NICTA-PIBOSO's "train", "dev" or "test" file."""
        return jt.read_sentences(self.folder.parents[1] / "nicta_piboso" / f"{split}_clean.txt")

    @cached_property
    def training(self) -> jt.Corpus:
        """The unlabelled and validity articles, pruned as in the thesis."""
        stop_words = (self.folder / "word_lists" / "stopwords.txt").read_text().split()
        return self.read("training", stop_words=stop_words, min_count=2)

    @cached_property
    def validity(self) -> jt.Corpus:
        return self.read("validity")

    @cached_property
    def test(self) -> jt.Corpus:
        return self.read("test")

    @cached_property
    def cues(self) -> Cues:
        return read_cue_words(self.folder / "word_lists")

    def scores(self, table: pd.DataFrame, corpus: jt.Corpus, resamples: int = 0) -> pd.DataFrame:
        """Scores under thresholds from the validity set's shares."""
        shares = Counter(self.validity.sentences.labels)
        return jt.label_scores(table, corpus, shares=shares, num_resamples=resamples)

    def cached(self, name: str, compute: Callable[[], Any]) -> Any:
        path = self.cache / f"{name}.pickle"
        if not path.exists():
            self.cache.mkdir(parents=True, exist_ok=True)
            partial = path.with_suffix(".partial")
            partial.write_bytes(pickle.dumps(compute()))
            partial.replace(path)
        return pickle.loads(path.read_bytes())
