"""The rows of tables as columns in arrays: the documents, and the cells that describe them."""

import errno
import shutil
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import repeat
from typing import NamedTuple

import numpy as np

from jaxtext import mapped
from jaxtext.corpus import lazy, workers
from jaxtext.corpus.duplicates import digest
from jaxtext.corpus.frames import documents_of, is_gap
from jaxtext.corpus.lazy import Coded, Lazy, Strings
from jaxtext.corpus.limits import check_size
from jaxtext.corpus.rows import GrowingRows
from jaxtext.corpus.text.boilerplate import has_copyright
from jaxtext.corpus.text.indexing import Numbering, as_part, index_token_lists
from jaxtext.corpus.text.preprocess import each_text
from jaxtext.corpus.text.tokens import Tokens
from jaxtext.readers.tables import Part

# For each byte of English: itself, and its share of the tokens.
_DISK_BYTES = 1.4
# A role such as "ids", or a covariate's number.
Key = str | int


class Job(NamedTuple):
    """Rows, whose cells are those of ``keys`` and then the text; and the share of the input."""

    part: Part
    keys: Sequence[Key]
    share: float


class _Columns(NamedTuple):
    documents: Strings | Tokens
    is_tokenized: bool | None
    cells: dict[Key, Lazy]
    digests: np.ndarray
    num_notices: int


def _columns(job: Job, first: int = 0, is_tokenized: bool | None = None) -> _Columns:
    rows, width = list(job.part.rows()), len(job.keys)
    columns = zip(job.keys, zip(*rows, strict=True) if rows else repeat(()), strict=False)
    cells = {key: (lazy.packed if key == "ids" else Coded.of)(column) for key, column in columns}
    rows = [row[width:] for row in rows]
    texts = [" ".join([str(c).strip() for c in row if not is_gap(c)]).strip() for row in rows]
    folded = (
        b"" if text == "[]" else text.lower().encode(errors="surrogatepass") for text in texts
    )
    digests = np.fromiter(map(digest, folded), np.uint64)
    is_tokenized, documents = documents_of(rows, first, is_tokenized)
    packed = index_token_lists(documents) if is_tokenized else Strings.of(each_text(documents))
    return _Columns(packed, is_tokenized, cells, digests, sum(map(has_copyright, texts)))


def _columns_if_sound(job: Job) -> _Columns | None:
    with suppress(ValueError):
        return _columns(job)
    return None


class Gathered(NamedTuple):
    """All the rows of an input.

    Attributes:
        documents: Their texts, or their tokens if the cells held lists.
        cells: For each key, its cell in every row.
        digests: A hash of each row's text, which is 0 for an empty one.
        num_notices: How many texts hold a copyright notice.
    """

    documents: Strings | Tokens
    cells: dict[Key, Lazy]
    digests: np.ndarray
    num_notices: int


def gather(jobs: Iterable[Job], tick: Callable[[float], None]) -> Gathered:
    """Read the parts on all cores. ``tick`` is told each one's share of the input."""
    texts, tokens, digests = GrowingRows(np.uint8), Numbering(), mapped.Growing(np.uint64)
    cells: dict[Key, list[Lazy]] = {}
    is_tokenized, num_notices, share = None, 0, 0.0
    for job, found in workers.in_order(_columns_if_sound, jobs, lambda job: job.part.size):
        if found is None or {found.is_tokenized, is_tokenized} >= {False, True}:
            # Only here is it known which document the error must name.
            found = _columns(job, digests.size, is_tokenized)
        is_tokenized = found.is_tokenized if is_tokenized is None else is_tokenized
        if isinstance(found.documents, Tokens):
            tokens.add(as_part(found.documents))
        else:
            texts.append(found.documents.content, found.documents.offsets)
            if is_tokenized is not False:  # The rows are empty, and may lie among token lists.
                tokens.add(as_part(Tokens(np.zeros(0, np.int32), found.documents.offsets, ())))
        for key in dict.fromkeys([*cells, *found.cells]):
            parts = cells[key] = cells.get(key) or [_gaps(digests.size)]
            parts.append(found.cells[key] if key in found.cells else _gaps(len(found.digests)))
        digests.append(found.digests)
        num_notices += found.num_notices
        check_size(documents=digests.size, streamed=True)
        _check_room(texts.size, share := share + job.share)
        tick(job.share)
    documents = tokens.finish()[0] if is_tokenized else Strings(*texts.finish())
    columns = {key: lazy.joined(cells.pop(key)) for key in list(cells)}
    return Gathered(documents, columns, digests.finish(), num_notices)


def _gaps(size: int) -> Coded:
    return Coded(np.zeros(size, np.int32), [None])


def _check_room(text_bytes: int, share: float) -> None:
    """Refuse an input whose start shows that the disk cannot hold all of it."""
    if share <= 0 or not mapped.is_large(text_bytes):
        return
    needed = _DISK_BYTES * text_bytes / min(share, 1)
    if needed > (room := shutil.disk_usage(mapped.folder()).free + text_bytes):
        raise OSError(
            errno.ENOSPC,
            f"Reading this corpus needs about {needed / 1e9:,.1f} GB for working files, but the "
            f"disk of {mapped.folder()} has {room / 1e9:,.1f} GB: free some space, use a larger "
            "disk (set TMPDIR in Python, or --out on the command line), or read a sample.",
        )
