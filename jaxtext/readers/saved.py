"""A saved corpus, where a file of documents is expected."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxtext.corpus.columns import canonical, listing
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.metadata import is_list
from jaxtext.corpus.text.dropped import Pruning

_PRUNING = *Pruning._fields, "stop_words", "extra_stop_words"


def read_saved(path: Path, arguments: Mapping[str, Any]) -> Corpus:
    """Open it, and take the steps that need no other reading. Any other argument is refused."""
    given = {name: x for name, x in arguments.items() if x is not None and x is not False}
    for name in "asked_for", "known_covariates", "for_fitting", "keep_texts":
        given.pop(name, None)
    tokenizer = given.pop("tokenizer") if callable(given.get("tokenizer")) else None
    corpus = Corpus.load(path, tokenizer=tokenizer)
    pruning = {name: given.pop(name) for name in _PRUNING if name in given}
    size, encoder = given.pop("passages", None), given.pop("encoder", None)
    _check_covariates(corpus, path, given.pop("covariates", ()))
    for name in given:
        raise ValueError(
            f"{path} is a saved corpus, so {name} no longer applies: leave it out, or read the "
            "original documents with it."
        )
    if pruning and arguments.get("for_fitting", True):
        corpus = corpus.prune(**pruning)
    keeps_texts = arguments.get("keep_texts", True)
    corpus = corpus if size is None else corpus.passages(size)
    corpus = corpus if encoder is None else corpus.embed(encoder, cache=keeps_texts)
    return corpus if keeps_texts else dataclasses.replace(corpus, texts=None)


def _check_covariates(corpus: Corpus, path: Path, names: Any) -> None:
    """A formula on the command line asks for its columns, which must have been saved."""
    if hasattr(names, "items"):
        raise ValueError(f"{path} is a saved corpus: add a table with corpus.replace(covariates=).")
    roles = [role for role in ("time", "labels") if getattr(corpus, role) is not None]
    held = [*(corpus._covariates or ()), *roles, *filter(None, [corpus._time_name])]
    for name in names if is_list(names) else [names]:
        if canonical(name) not in map(canonical, held):
            raise ValueError(
                f"The corpus {path} has no column {name!r} (it has {listing(held) or 'none'}): "
                "read the original documents again, with it among the covariates."
            )
