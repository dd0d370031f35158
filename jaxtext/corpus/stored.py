"""What makes a corpus a record, a file and a digest."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np

from jaxtext import mapped, storage
from jaxtext.corpus import files, record
from jaxtext.corpus.excluded import own_dropped, without_excluded
from jaxtext.corpus.fields import CorpusFields, check_words
from jaxtext.corpus.text.dropped import DroppedWords
from jaxtext.corpus.text.tokenizer import Splitter
from jaxtext.corpus.text.tokens import remember_counts

_DAMAGE = ValueError, LookupError, TypeError, AttributeError, OverflowError


@dataclass(frozen=True, eq=False, repr=False)
class StoredCorpus(CorpusFields):
    """The methods of ``Corpus`` that store it."""

    def save(self, path: storage.PathLike, *, overwrite: bool = False) -> None:
        """Write the corpus to one file, which ``Corpus.load`` and ``read_corpus`` open at once.

        The file holds the texts, if they were kept. That of a subset holds nothing of the other
        documents. A crash or a full disk leaves whatever the path held before.

        Args:
            path: The file. By custom its name ends in ``.corpus``.
            overwrite: Whether to replace a file that is there already.
        """
        storage.check_writable(path, overwrite)
        saved = {
            "corpus": self._packed_record(),
            "fingerprint": self._fingerprint,
            "word_counts": self._word_counts,
            "steps": self._steps,
        }
        storage.write(path, saved, overwrite=overwrite)
        vars(self)["_file"] = Path(path).expanduser().absolute()

    @classmethod
    def load(cls, path: storage.PathLike, *, tokenizer: Splitter | None = None) -> Self:
        """Open a corpus that ``save`` wrote. No stored code is run.

        The tokens and texts of a large corpus stay in the file until they are asked for.

        Args:
            path: The file.
            tokenizer: If the corpus was made with your own tokeniser, the same function again. It
                is needed only to handle new texts.
        """
        saved = files.read(path)
        try:
            fields = record.from_record(saved["corpus"], tokenizer)
            counts = saved["word_counts"]
            if counts.dtype != np.int64 or counts.sum() != len(fields["words"]):
                raise ValueError("the counts of its words do not add up")
            remember_counts(fields["words"], counts)
            corpus = cls(**fields, _steps=tuple(map(dict, saved["steps"])))
        except _DAMAGE as error:
            raise files.damaged(path, error) from error
        digest, file = str(saved["fingerprint"]), Path(path).expanduser().absolute()
        vars(corpus).update(_fingerprint=digest, _file=file, _saved_fingerprint=digest)
        return corpus

    @cached_property
    def _file(self) -> Path | None:
        """Where it was loaded from, or last saved to."""
        return None

    @cached_property
    def _fingerprint(self) -> str:
        """A digest of all its content, without its history."""
        return files.fingerprint(self._packed_record())

    def _verify(self) -> None:
        """Check what ``load`` did not read. Kernels that trust the word ids need this first."""
        if vars(self).get("_is_verified"):
            return
        if mapped.is_mapped(self.words):
            check_words(self.words, self.num_words)
            # The counts are remembered for the array itself, so a view of it is counted anew.
            if (
                self._tokens._replace(words=self.words[:]).word_counts() != self._word_counts
            ).any():
                raise files.damaged(self._file or "The corpus", "its words are miscounted")
        digest = vars(self).get("_saved_fingerprint")
        if digest is not None and files.fingerprint(self._packed_record()) != digest:
            raise files.damaged(str(self._file), "its content has the wrong checksum")
        vars(self)["_is_verified"] = True

    @cached_property
    def _included(self) -> Self:
        """What of this corpus may go into a file or a page."""
        return without_excluded(self)

    @cached_property
    def _own_dropped(self) -> DroppedWords:
        return own_dropped(self._included)

    def _packed_record(self) -> record.Record:
        return record.to_record(self._included, self._own_dropped, texts=True, packed=True)

    def _to_record(self, texts: bool = True) -> record.Record:
        """Nested dicts of numeric arrays and JSON values, with or without the raw texts."""
        return record.to_record(self._included, self._own_dropped, texts)

    @classmethod
    def _from_record(cls, saved: record.Record, tokenizer: Splitter | None = None) -> Self:
        """The corpus of a record, with every id and offset checked."""
        try:
            return cls(**record.from_record(saved, tokenizer))
        except _DAMAGE as error:
            raise ValueError(f"The saved corpus is damaged: {error}") from error
