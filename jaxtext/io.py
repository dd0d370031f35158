"""Opening run files."""

import dataclasses
import importlib
from contextlib import suppress
from io import BytesIO
from types import UnionType
from typing import TYPE_CHECKING, Any, cast, get_args, get_origin, get_type_hints

import numpy as np

from jaxtext import storage
from jaxtext._catalogue import MODELS
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.text.tokenizer import Splitter
from jaxtext.inference import corpus_files
from jaxtext.inference.run import Run
from jaxtext.models.core.base import Fit, Model
from jaxtext.models.core.migrations import migrated, read_run
from jaxtext.models.core.sampled import SampledModel
from jaxtext.storage import Record

if TYPE_CHECKING:

    class LoadedFit(Fit[Model], Any):
        """Has what every fit has. The rest depends on the file, so a type checker allows it."""


# The types of a result's entries.
_SCORER = "pairs", "term_weights", "cue_weights", "place_weights", "bias", "log_transitions"
_RESULT = {
    "run": Run,
    "added": list[dict],
    "earlier": dict.fromkeys(("topic_word", "topic_share"), np.ndarray),
    "scorer": dict.fromkeys(_SCORER, np.ndarray),
    "singular_values": np.ndarray,
    "components": np.ndarray,
}


def load(
    path: storage.PathLike,
    *,
    tokenizer: Splitter | None = None,
    corpus_file: storage.PathLike | None = None,
) -> "LoadedFit":
    """Open a fit that ``save``, a checkpoint or the command line wrote. No stored code is run.

    Args:
        path: The run file.
        tokenizer: If the corpus was made with your own tokeniser, the same function again. It is
            needed only to handle new texts.
        corpus_file: If the run refers to a saved corpus, and that has moved, where it is now.
    """
    record = _Entries(read_run(path))
    name = record.get("model")
    if name is None and "fingerprint" in record:
        raise ValueError(f"{path} holds a corpus, not a fit: open it with jaxtext.Corpus.load.")
    if isinstance(name, str) and name not in MODELS:
        raise ValueError(f"{path} holds a {name!r} model, which this jaxtext lacks: upgrade it.")
    corpus = None
    if file := corpus_files.referred_to(record.get("corpus", {}), path):
        corpus = corpus_files.load(record["corpus"], path, corpus_file or file, tokenizer)
    elif corpus_file is not None:
        raise ValueError(f"{path} holds its own corpus: leave out corpus_file.")
    try:
        model = _model(record)
        if corpus is None:
            corpus = Corpus._from_record(record["corpus"], tokenizer)
        return cast("LoadedFit", _restore(model, corpus, record["result"])._with_history(record))
    except (ValueError, OverflowError) as error:
        # Its checksums hold, so the file is as it was written, and may be the only copy.
        raise ValueError(
            f"{path} is damaged by another program, or has met a bug in jaxtext "
            f"({str(error).rstrip('.')}): if only jaxtext wrote it, keep it and report this error."
        ) from error


def unpickle(content: bytes, tokenizer: Splitter | None, objects: Record) -> Fit | Model:
    """A fit from its run file's bytes, or a model from its settings, with the user's objects."""
    record = migrated(storage.unpack(BytesIO(content), "The pickle"))
    model = dataclasses.replace(_model(record), **objects)
    if "result" not in record:
        return model
    corpus = Corpus._from_record(record["corpus"], tokenizer)
    return model._restore(corpus, record["result"])._with_history(record)


def model_class(name: str) -> type[Model]:
    """The model that has this name in run files and on the command line."""
    return getattr(importlib.import_module("jaxtext"), MODELS[name])


def _model(record: Record) -> Model:
    cls = model_class(_checked(record["model"], str, "the model's name"))
    try:
        return cls._from_settings(_checked(record["settings"], dict, "settings"))
    except TypeError as error:  # How a constructor refuses an argument's name or type.
        raise ValueError(error) from error


def _restore(model: Model, corpus: Corpus, result: Record) -> Fit:
    """Models check values, with ValueError. Any other error is a bug, unless the layout is off."""
    try:
        return model._restore(corpus, result)
    except (AttributeError, LookupError, StopIteration, TypeError):
        entries = _checked(result, dict, "the result")
        entries |= {k: _checked(entries[k], _RESULT[k], k) for k in _RESULT if k in entries}
        if isinstance(model, SampledModel):
            _checked(entries["run"]["plan"], model._plan_class, "the plan")
            if not entries["run"]["state"]:
                raise ValueError("it has no chains") from None
        model._restore(corpus, entries)  # This time an entry that is missing is a ValueError.
        raise


class _Entries(Record):
    def __missing__(self, key: str) -> None:
        raise ValueError(f"it has no {key!r}")


def _checked(value: Any, kind: Any, name: str) -> Any:
    """A stored value, which must be of this type, or have this dataclass's or dict's entries."""
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if isinstance(kind, dict) or dataclasses.is_dataclass(kind):
        entries = _checked(value, dict, name)
        kinds = kind if isinstance(kind, dict) else get_type_hints(kind)
        # A field with a default may be left out.
        keys = [key for key in kinds if key in entries or not hasattr(kind, key)]
        if entries.keys() <= kinds.keys():
            return _Entries({key: _checked(entries[key], kinds[key], key) for key in keys})
    elif origin is dict and isinstance(value, dict):
        each = parts[1] if parts else Any
        return _Entries({key: _checked(item, each, key) for key, item in value.items()})
    elif origin in (list, tuple) and isinstance(value, list):
        return [_checked(item, parts[0], name) for item in value]
    elif origin is UnionType:
        for part in parts:
            with suppress(ValueError):
                return _checked(value, part, name)
    elif kind is Any or (isinstance(value, origin) and (origin is not np.ndarray or value.ndim)):
        return value
    raise ValueError(f"{name} has the wrong form")
