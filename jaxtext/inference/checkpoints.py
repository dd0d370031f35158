"""The run file of a fit in progress: one fit's alone, and never the reason that a fit is lost."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Protocol

from jaxtext import storage
from jaxtext._warnings import warn
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference import corpus_files
from jaxtext.storage import PathLike

# The current, home and temporary folders, which are often on different disks.
_SPARE_FOLDERS = ".", "~", None


class Saves(Protocol):
    @property
    def corpus(self) -> Corpus: ...

    def save(
        self, path: PathLike, *, overwrite: bool, corpus_file: PathLike | None = None
    ) -> None: ...


class Checkpoint(os.PathLike[str]):
    """Make one before reading the file, so that ``held`` sees any later change.

    Attributes:
        saved_as: Where the last save went, if anywhere.
        corpus_file: The saved corpus that even the finished run is to refer to, if any.
    """

    def __init__(self, path: PathLike, corpus_file: Path | None = None) -> None:
        self.corpus_file = corpus_file
        storage.check_writable(path, overwrite=True)
        self._name = Path(path).expanduser()
        self._path = self._name.absolute()
        with self._locked():
            self._first_seen = self._version()
        self._may_replace = self._first_seen is not None
        self._failure: OSError | None = None
        self.saved_as: Path | None = None

    @classmethod
    def at(cls, path: PathLike | None) -> "Checkpoint | None":
        return path if path is None or isinstance(path, Checkpoint) else cls(path)

    def __fspath__(self) -> str:
        return str(self._name)

    __str__ = __fspath__

    @contextmanager
    def held(self) -> Iterator[None]:
        """Keep other fits from the path."""
        with self._locked():
            if _writes_files() and self._version() != self._first_seen:
                raise FileExistsError(
                    f"{self} has changed since this job began, so another may be using it: "
                    "choose another name, or start again."
                )
            yield

    def disk_needs(self, corpus: Corpus, run_bytes: float) -> list[tuple[Path, float]]:
        """The most that saving adds to each folder: a new file is whole before the old one goes."""
        file = self.corpus_file or corpus_files.beside(self._path, corpus)
        size, folder = corpus_files.size(corpus), self._path.parent
        needs = [(folder, 2 * run_bytes + (0 if self.corpus_file else size))]
        return needs if file.exists() else [*needs, (file.absolute().parent, size)]

    def save(self, fit: Saves, *, finished: bool) -> None:
        """Write the file, or go on without it. ``finish`` must follow the last save."""
        corpus_file = self.corpus_file
        if corpus_file is None and not finished and corpus_files.is_large(fit.corpus):
            corpus_file = corpus_files.beside(self._path, fit.corpus)
        try:
            fit.save(self._path, overwrite=self._may_replace, corpus_file=corpus_file)
        except OSError as error:
            if not (finished or self._failure):
                message = f"{self._not_saved(error)} The fit goes on, and will try again."
                warn(message, RuntimeWarning)
            self._failure, self.saved_as = error.with_traceback(None), None
        else:
            self._failure, self.saved_as, self._may_replace = None, self._name, True
            corpus_files.discard_beside(self._path, but=corpus_file)

    def finish(self, fit: Saves) -> None:
        """If the last save failed, save the fit elsewhere and say where."""
        if self._failure:
            self.saved_as = _save_elsewhere(fit, self._name)
            outcome = f"It is in {self.saved_as} instead."
            if not self.saved_as:
                outcome = "Nor could it be saved in the current, home or temporary folder."
                if corpus_file := self._save_without_corpus(fit):
                    outcome = (
                        f"It is there without its corpus, which is in {corpus_file}: keep both, "
                        "or load the run and save it on a disk that has room."
                    )
            message = f"{self._not_saved(self._failure)} {outcome}"
            warn(message, RuntimeWarning)

    def _save_without_corpus(self, fit: Saves) -> Path | None:
        """There may still be room for a run that refers to the corpus of its checkpoints."""
        if corpus_files.is_large(fit.corpus):
            with suppress(OSError):
                file = corpus_files.beside(self._path, fit.corpus)
                fit.save(self._path, overwrite=self._may_replace, corpus_file=file)
                self.saved_as = self._name
                return file
        return None

    def _not_saved(self, error: OSError) -> str:
        cause = error.strerror or str(error).partition(": ")[0]
        return f"The run could not be saved as {self} ({cause})."

    @contextmanager
    def _locked(self) -> Iterator[None]:
        with storage.locked(self._name) if _writes_files() else nullcontext():
            yield

    def _version(self) -> tuple[int, int] | None:
        with suppress(FileNotFoundError):
            status = self._path.stat()
            return status.st_mtime_ns, status.st_size
        return None


def _writes_files() -> bool:
    """Of several processes that run one job, only the first does. They need JAX to be several."""
    jax = sys.modules.get("jax")
    return jax is None or not jax.distributed.is_initialized() or jax.process_index() == 0


def _save_elsewhere(fit: Saves, name: Path) -> Path | None:
    for folder in _SPARE_FOLDERS:
        with suppress(OSError, RuntimeError):  # The second is for a user with no home.
            place = folder and Path(folder).expanduser()
            descriptor, spare = tempfile.mkstemp(name.suffix, f"{name.stem}-", place)
            os.close(descriptor)
            try:
                fit.save(spare, overwrite=True)
            except BaseException:
                Path(spare).unlink()
                raise
            return Path(spare)
    return None
