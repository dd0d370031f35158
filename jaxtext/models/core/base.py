"""What every model and every fit has: settings, a corpus and a file."""

import io
from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields, replace
from functools import cache
from importlib import metadata
from platform import python_version
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pandas as pd

from jaxtext import __version__, _unpickle, mapped, storage
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.inference import corpus_files
from jaxtext.ops import backend
from jaxtext.storage import PathLike, Record


@dataclass(frozen=True)
class Model(ABC):
    """A model's settings. ``fit`` returns a result and changes nothing."""

    _name: ClassVar[str]
    """The name in run files and on the command line."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments that make this model again, as scikit-learn's ``clone`` asks for them."""
        return {own.name: getattr(self, own.name) for own in fields(self)}

    def __sklearn_clone__(self) -> "Model":
        return type(self)(**self.get_params())

    if not TYPE_CHECKING:  # A type checker would take it to allow every name.

        def __getattr__(self, name: str) -> object:
            # A property that raised AttributeError arrives here too, and must keep its own.
            if name.startswith("_") or hasattr(type(self), name):
                return object.__getattribute__(self, name)
            raise AttributeError(
                f"{type(self).__name__} has no {name!r}, as a model holds only settings. For "
                "results, call fit first and ask what it returns: fit = model.fit(corpus)."
            )

    def __reduce__(self) -> str | tuple[Any, ...]:
        return _pickled(self, self, self._to_record()) or super().__reduce__()

    def _to_record(self) -> Record:
        return {"model": self._name, "settings": self._settings()}

    def _objects(self) -> dict[str, object]:
        """The settings that are the user's own code, which a pickle holds and a file does not."""
        return {}

    def _settings(self) -> Record:
        """The settings as JSON and arrays. ``_from_settings`` must undo any conversion."""
        return self.get_params()

    @classmethod
    def _from_settings(cls, settings: Record) -> "Model":
        return cls(**settings)

    @abstractmethod
    def _restore(self, corpus: Corpus, result: Record) -> "Fit[Any]":
        """Rebuild a fit from its ``_result_record``, raising ValueError if that is forged."""

    def _check_corpus(self, corpus: Corpus) -> None:
        """Refuse a corpus that this model cannot be fitted to."""
        if not isinstance(corpus, Corpus):
            raise TypeError(
                f"fit needs a Corpus, not {type(corpus).__name__}: make one with "
                "Corpus.from_texts, Corpus.from_counts or read_corpus."
            )
        if corpus.num_tokens == 0:
            raise ValueError(
                f"{type(self).__name__} needs at least one token, but all {len(corpus)} documents "
                "are empty: if you pruned the vocabulary, lower min_count or shorten stop_words."
            )
        if backend.keeps_results():  # The first of several processes checks for all.
            corpus._verify()


@cache
def versions() -> Record:
    """Of all that can change a fit's draws."""
    libraries = {name: metadata.version(name.lower()) for name in ("NumPy", "numba", "JAX")}
    return {"jaxtext": __version__, "Python": python_version()} | libraries


ModelT = TypeVar("ModelT", bound=Model)


@dataclass(frozen=True, eq=False, repr=False)
class Fit(ABC, Generic[ModelT]):
    """The immutable result of fitting a model.

    Attributes:
        model: The model's settings.
        corpus: The training corpus, with its tokeniser.
    """

    model: ModelT
    corpus: Corpus
    _versions: Record = field(default_factory=versions, kw_only=True)

    @property
    def vocabulary(self) -> np.ndarray:
        """The words, in the order of every word axis."""
        return np.array(self.corpus.vocabulary, dtype=object)

    def save(
        self,
        path: PathLike,
        *,
        overwrite: bool = False,
        texts: bool = True,
        corpus_file: PathLike | None = None,
    ) -> None:
        """Write one file that ``jaxtext.load`` opens.

        Args:
            path: Where to write. The file appears whole or not at all.
            overwrite: Whether an existing file may be replaced.
            texts: Whether to store the raw texts too. The tokens are always stored.
            corpus_file: Refer to the corpus in this file instead of holding it, so that many runs
                can share a large one. It is written if it does not exist yet.
        """
        storage.check_writable(path, overwrite)
        if corpus_file is not None and not texts:
            raise ValueError(
                "A run that refers to a corpus file holds no texts itself: leave out texts=False, "
                "and read the corpus with keep_texts=False if that file should have none."
            )
        reference = corpus_files.reference(self.corpus, corpus_file, path) if corpus_file else None
        storage.write(path, self._to_record(texts, reference), overwrite=overwrite)

    def _to_record(self, texts: bool = True, reference: Record | None = None) -> Record:
        corpus = reference or self.corpus._to_record(texts)
        own = {"corpus": corpus, "result": self._result_record()}
        history = {"steps": list(self.corpus._steps), "versions": self._versions}
        return self.model._to_record() | own | {"history": history}

    def _with_history(self, record: Record) -> Self:
        """A fit that was just loaded, with any history that its file has."""
        match record.get("history", {"steps": [], "versions": {}}):
            case {"steps": list(steps), "versions": dict(made_with)}:
                vars(self)["_versions"], vars(self.corpus)["_steps"] = made_with, tuple(steps)
                return self
        raise ValueError("its history has the wrong form")

    def __reduce__(self) -> str | tuple[Any, ...]:
        splitter = self.corpus.tokenizer and self.corpus.tokenizer.function
        return _pickled(self, self.model, self._to_record(), splitter) or super().__reduce__()

    def _respelled(self, corpus: Corpus) -> Self:
        """The same results for the same tokens, spelled otherwise, as in ``corpus._included``."""
        return self if corpus is self.corpus else replace(self, corpus=corpus)

    @abstractmethod
    def _result_record(self) -> Record:
        """All that the fit holds beyond its model and corpus, as JSON and arrays."""

    @abstractmethod
    def _overview(self) -> pd.DataFrame:
        """The table that shows the fit at a glance, in a notebook or a terminal."""

    @abstractmethod
    def _apply(self, documents: Documents) -> pd.DataFrame:
        """The table that ``jaxtext apply`` writes for new documents, index included."""

    def _fit_arguments(self) -> Record:
        """For a fit that is no ``SampledFit``, those with which ``fit`` would make it again."""
        return {}

    def _warn_after_sampling(self) -> None:
        """Of whatever is wrong with chains that have just stopped."""

    def _headline(self) -> str:
        return (
            f"{type(self.model).__name__} fit to {len(self.corpus):,} documents, "
            f"{self.corpus.num_tokens:,} tokens and {self.corpus.num_words:,} words"
        )

    def __repr__(self) -> str:
        return f"<{self._headline()}>"

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            return f"<p>{self._headline()}</p>{self._overview().to_html(max_rows=60)}"


def _pickled(
    thing: object, model: Model, record: Record, tokenizer: object = None
) -> tuple[Any, ...]:
    """A pickle that holds a run file's bytes and names no module. A user's own class has none."""
    if not all(type(x).__module__.startswith("jaxtext.") for x in (thing, model)):
        return ()
    storage.pack(record, file := io.BytesIO())
    return _unpickle, (file.getvalue(), tokenizer, model._objects())


def check_stored(
    array: np.ndarray, shape: tuple[int, ...], *, below: int | None = None, name: str = "an array"
) -> None:
    """Refuse a loaded array of the wrong shape, or with indices outside ``range(below)``."""
    if array.shape != shape:
        raise ValueError(f"{name} has shape {array.shape} instead of {shape}")
    for block in mapped.blocks(array):
        if below is None:
            if not np.isfinite(block).all():
                raise ValueError(f"{name} is not finite")
        elif block.dtype.kind == "f" or not 0 <= block.min() <= block.max() < below:
            raise ValueError(f"{name} has values outside 0 to {below - 1}")
