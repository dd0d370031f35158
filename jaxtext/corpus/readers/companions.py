"""The files beside a file of counts that name its words, documents and classes."""

import os
from collections.abc import Sequence
from pathlib import Path

from scipy import sparse

from jaxtext.corpus.counts import as_vocabulary
from jaxtext.corpus.limits import check_size
from jaxtext.corpus.readers.bags import Bags
from jaxtext.corpus.readers.files import Source


def _beside(source: Source, *names: str) -> Source | None:
    paths = (source.path.with_name(name + packing) for name in names for packing in ("", ".gz"))
    found = (path for path in paths if path != source.path and path.is_file())
    return next((Source(path, source.encoding) for path in found), None)


def _entries(source: Source) -> list[str]:
    entries = []
    for _, line in source.filled_lines():
        entries.append(line)
        check_size(words=len(entries))
    return entries


def _vocabulary(source: Source, given: object) -> tuple[str, ...] | None:
    if given is not None and not isinstance(given, str | os.PathLike):
        return as_vocabulary(given)
    name, stem = source.unpacked_path.name, source.unpacked_path.stem
    usual = name.replace("docword", "vocab", 1), f"{name}.vocab", f"{stem}.vocab", f"{stem}.terms"
    if given is None:
        file = _beside(source, *usual, f"{stem}.tokens", "vocab.txt")
    elif (path := Path(given).expanduser()).is_file():
        file = Source(path, source.encoding)
    else:
        raise FileNotFoundError(f"There is no vocabulary file {path}: check the path.")
    return None if file is None else as_vocabulary(_entries(file))


def _classes(source: Source, size: int) -> list[str | None]:
    """Labels from lines of ``document class``, named by a ``%Clusters`` line."""
    labels: list[str | None] = [None] * size
    names: list[str] = []
    for number, line in source.filled_lines():
        fields = line.split(None, 2)
        if fields[0] == "%Clusters":
            names = fields[-1].split(",")
        elif not line.startswith("%"):
            try:
                labels[int(fields[0])] = names[int(fields[1])] if names else fields[1]
            except (ValueError, IndexError):
                raise source.refusal(number, "should number a document and its class") from None
    return labels


def complete(
    source: Source, bags: Bags, vocabulary: object, transposed: bool | None, kind: str
) -> tuple[sparse.coo_array, Sequence[str] | None, dict[str, Sequence[object]]]:
    """Documents x words counts, their vocabulary if any is found, and ids and labels."""
    counts, words = bags.counts, bags.vocabulary or _vocabulary(source, vocabulary)
    if kind == "mm" and transposed is None and words is not None:
        if counts.shape == (len(words), len(words)) and (counts != counts.T).nnz:
            raise ValueError(
                f"The matrix in {source.path} is square: pass transposed=True if its rows are "
                "words, or transposed=False if they are documents."
            )
        transposed = counts.shape[0] == len(words)
    counts = counts.T if transposed else counts
    if words is not None:
        # Without a header, the last words of the vocabulary may simply not occur.
        if len(words) < counts.shape[1] or (kind == "mm" and len(words) > counts.shape[1]):
            raise ValueError(
                f"{source.path} has {counts.shape[1]:,} word ids but its vocabulary has "
                f"{len(words):,} words: name the right file with vocabulary=."
            )
        counts.resize((counts.shape[0], len(words)))
    metadata: dict[str, Sequence[object]] = {} if bags.labels is None else {"labels": bags.labels}
    stem = source.unpacked_path.stem
    if kind == "mm" and (file := _beside(source, f"{stem}.docs")):
        metadata["ids"] = _entries(file)
    if kind == "mm" and (file := _beside(source, f"{stem}.classes")):
        metadata["labels"] = _classes(file, counts.shape[0])
    return counts, words, metadata
