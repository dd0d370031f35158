"""The steps that made a corpus, for the methods text. They hold no text and no folder's name."""

import os
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from jaxtext.corpus.encode import CorpusT
from jaxtext.corpus.fields import CorpusFields
from jaxtext.corpus.text.dropped import FORM_OF

_MAX_LISTED = 1000
_FILES = "path", "vocabulary", "encoder"
_OWN_VALUES = "ids", "authors", "labels", "time"


def file_name(path: object) -> str:
    """Without its folders. A model's name on a hub is not a file's, and stays whole."""
    name = os.fspath(path) if isinstance(path, str | os.PathLike) else ""
    return (
        Path(name).expanduser().resolve().name
        if name and Path(name).expanduser().exists()
        else name
    )


def _plain(name: str, value: object) -> object:
    """An argument as JSON. Raises TypeError for one that is data or code."""
    if name in _FILES and isinstance(value, str | os.PathLike):
        return file_name(value)
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    is_short = isinstance(value, list | tuple | set | frozenset) and len(value) <= _MAX_LISTED
    if is_short and name not in (*_OWN_VALUES, *_FILES):
        items: Any = value
        return [
            _plain("", x) for x in (items if isinstance(items, list | tuple) else sorted(items))
        ]
    raise TypeError(name)


def noted(
    new: CorpusT, old: CorpusFields | None, call: str, arguments: Mapping[str, object] | None
) -> CorpusT:
    """A corpus that was just made, with one step more than the old one.

    The step has no ``arguments`` if they cannot be stored, and so cannot be repeated.
    """
    step: dict[str, Any] = {"call": call, "documents": len(new), "tokens": new.num_tokens}
    step["words"] = new.num_words
    plain = {}
    for name, value in (arguments or {}).items():
        with suppress(TypeError):
            plain[name] = _plain(name, value)
    step |= {"arguments": plain, "repeats": arguments is not None and len(plain) == len(arguments)}
    if old is None:
        dropped: Counter[str] = Counter()
        for count, reason in (new._dropped or {}).values():
            dropped[reason] += count * (not reason.startswith(FORM_OF))
        step["dropped"] = dict(+dropped)
    vars(new)["_steps"] = (*(() if old is None else old._steps), step)
    return new
