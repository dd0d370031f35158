"""The files beside a file of counts that name its words, documents and classes."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jaxtext._warnings import warn
from jaxtext.corpus.limits import check_size
from jaxtext.corpus.text.counts import Entries, as_vocabulary
from jaxtext.readers.bags import Bags
from jaxtext.readers.files import Source

# gensim's Dictionary.save_as_text: an id, a word and its number of documents.
_NUMBERED_WORD = re.compile(r"(\d{1,9})\t([^\t]*)\t\d+")


def _beside(source: Source, *names: str) -> Source | None:
    paths = (source.path.with_name(name + packing) for name in names for packing in ("", ".gz"))
    found = (path for path in paths if path != source.path and path.is_file())
    return next((Source(path, source.encoding) for path in found), None)


def _lines(source: Source) -> dict[int, str]:
    lines = {}
    for number, line in source.filled_lines():
        lines[number] = line
        check_size(words=len(lines))
    return lines


def _words(source: Source, sizes: Sequence[int], is_exact: bool) -> tuple[str, ...]:
    """A file's words in the order of their ids; ``sizes`` says how many the counts may need."""
    lines = _lines(source)
    words = list(lines.values())
    has_total = bool(words) and words[0].isdecimal()
    if words[has_total:] and all(map(_NUMBERED_WORD.fullmatch, words[has_total:])):
        rows = (line.split("\t") for line in words[has_total:])
        return as_vocabulary({int(number): word for number, word, _ in rows})
    last = max(lines, default=0)
    check_size(words=last)
    # An empty word has a blank line, but so has a file that was spaced out by hand.
    has_ids = last in sizes or len(words) not in sizes
    if last > len(words) and last not in sizes and (has_ids or not is_exact):
        blank = next(number for number in range(1, last) if number not in lines)
        kept, skipped = "given an id: delete it if it has none", "skipped: fill it if it has an id"
        warn(f"The blank line {blank:,} of {source.path} was {kept if has_ids else skipped}.")
    if has_ids:
        words = [lines.get(number, f"<blank line {number}>") for number in range(1, last + 1)]
    return as_vocabulary(words)


def _vocabulary(
    source: Source, given: object, sizes: Sequence[int], is_exact: bool
) -> tuple[str, ...] | None:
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
    return None if file is None else _words(file, sizes, is_exact)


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


def _from_zero(
    source: Source, counts: Entries, size: int | None, zero_based: bool | None
) -> Entries:
    """SVMlight's counts with ids from 0, given the size of the vocabulary if there is one."""
    has_zero = counts.columns.min(initial=1) == 0
    if zero_based is None and not has_zero and counts.shape[1] - 1 != size:
        warn(
            f"The word ids of {source.path} may start at 1, as was assumed, or at 0, as "
            "scikit-learn writes them: pass zero_based=True or zero_based=False."
        )
    if has_zero and zero_based is False:
        raise ValueError(f"{source.path} has the word id 0: pass zero_based=True.")
    if has_zero or zero_based:
        return counts
    shape = counts.shape[0], max(counts.shape[1] - 1, 0)
    return counts._replace(columns=counts.columns - 1, shape=shape)


def _is_symmetric(counts: Entries) -> bool:
    return all(map(np.array_equal, counts.in_order()[:3], counts.transpose().in_order()[:3]))


def complete(
    source: Source,
    bags: Bags,
    kind: str,
    vocabulary: object,
    transposed: bool | None,
    zero_based: bool | None,
) -> tuple[Entries, Sequence[str] | None, dict[str, Sequence[object]]]:
    """Documents x words counts, their vocabulary if any is found, and ids and labels."""
    counts = bags.counts
    height, width = counts.shape
    sizes = {"mm": [height, width], "svmlight": [width - 1, width]}.get(kind, [width])
    words = bags.vocabulary or _vocabulary(source, vocabulary, sizes, kind in ("uci", "mm"))
    if kind == "svmlight" and bags.vocabulary is None:
        zero_based = bags.zero_based if zero_based is None else zero_based
        counts = _from_zero(source, counts, None if words is None else len(words), zero_based)
    if kind == "mm" and transposed is None and words is not None:
        if height == width == len(words) and not _is_symmetric(counts):
            raise ValueError(
                f"The matrix in {source.path} is square: pass transposed=True if its rows are "
                "words, or transposed=False if they are documents."
            )
        transposed = height == len(words)
    counts = counts.transpose() if transposed else counts
    if words is not None:
        # Without a header, the last words of the vocabulary may simply not occur.
        if len(words) < counts.shape[1] or (kind == "mm" and len(words) > counts.shape[1]):
            raise ValueError(
                f"{source.path} has {counts.shape[1]:,} word ids but its vocabulary has "
                f"{len(words):,} words: name the right file with vocabulary=."
            )
        counts = counts._replace(shape=(counts.shape[0], len(words)))
    metadata: dict[str, Sequence[object]] = {} if bags.labels is None else {"labels": bags.labels}
    stem = source.unpacked_path.stem
    if kind == "mm" and (file := _beside(source, f"{stem}.docs")):
        metadata["ids"] = list(_lines(file).values())
    if kind == "mm" and (file := _beside(source, f"{stem}.classes")):
        metadata["labels"] = _classes(file, counts.shape[0])
    return counts, words, metadata
