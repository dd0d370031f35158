"""A corpus as nested dicts of numeric arrays and JSON values, for storage."""

from collections.abc import Callable, Iterable
from dataclasses import fields
from itertools import chain
from typing import Any

import numpy as np

from jaxtext.corpus import lazy
from jaxtext.corpus.covariates import Covariate
from jaxtext.corpus.fields import CorpusFields
from jaxtext.corpus.meaning import encoders
from jaxtext.corpus.meaning.embedding import Origin
from jaxtext.corpus.meaning.features import Features
from jaxtext.corpus.sentence_index import Sentences
from jaxtext.corpus.text.dropped import DELIBERATE, DroppedWords, PackedDropped, Pruning
from jaxtext.corpus.text.tokenizer import WHITESPACE, Splitter, Tokenizer

Record = dict[str, Any]
# The type of each setting of a tokeniser that JSON holds as it is.
_TOKENIZER_SETTINGS: Record = {
    field.name: field.type
    for field in fields(Tokenizer)
    if field.name not in ("stop_words", "phrases", "function")
}
_PACKERS: dict[str, Callable[[Iterable[Any]], lazy.Lazy]] = {
    **dict.fromkeys(["ids", "places"], lazy.packed),
    **dict.fromkeys(["authors", "labels", "parents"], lazy.Coded.of),
    "texts": lazy.Strings.of,
}


def _listed(value: object) -> object:
    """Tuples, nested ones too, as the lists that JSON gives back."""
    if not isinstance(value, tuple):
        return value
    return [list(item) if isinstance(item, tuple) else item for item in value]


def _fields(holder: CorpusFields | Sentences, texts: bool, packed: bool) -> Record:
    def stored(name: str) -> object:
        value = getattr(holder, name) if texts or name != "texts" else None
        if name in _PACKERS and value is not None and (packed or isinstance(value, lazy.Lazy)):
            return lazy.to_record(_PACKERS[name](value))
        return _listed(value)

    return {field.name: stored(field.name) for field in fields(holder) if field.name[0] != "_"}


def to_record(
    corpus: CorpusFields, dropped: DroppedWords, texts: bool, *, packed: bool = False
) -> Record:
    """The fields of a corpus, with or without its raw texts.

    Lazy columns are arrays. If ``packed``, all are, so that equal corpora have equal records, and
    embeddings stay even where the texts are gone.
    """
    record = _fields(corpus, texts, packed) | {"time_unit": None, "time_name": corpus._time_name}
    if corpus.time is not None and corpus.time.dtype.kind == "M":
        record.update(time=corpus.time.view(np.int64), time_unit="us")
    if (tokenizer := corpus.tokenizer) is not None:
        record["tokenizer"] = {name: getattr(tokenizer, name) for name in _TOKENIZER_SETTINGS} | {
            "stop_words": sorted(tokenizer.stop_words),
            "phrases": _listed(tokenizer.phrases),
        }
    if corpus.sentences is not None:
        record["sentences"] = _fields(corpus.sentences, texts, packed)
    if corpus._covariates is not None:
        record["covariates"] = [
            {
                "name": name,
                "values": values.view(np.int64) if values.dtype.kind == "M" else values,
                "levels": _listed(levels),
            }
            for name, (values, levels) in corpus._covariates.items()
        ]
    if dropped or packed:
        dropped = PackedDropped.of(dropped) if packed else dropped
        record["dropped"] = _dropped_record(dropped, record["texts"] is not None)
    if corpus._pruning is not None:
        record["pruning"] = corpus._pruning._asdict()
    # A vector can reveal its text, so it is left out wherever a text was.
    was_left_out = not texts or (corpus.texts is None and tokenizer is not None and not packed)
    if corpus.embeddings is None or was_left_out:
        del record["embeddings"]
    if corpus._features is not None:
        record["features"] = corpus._features.to_record()
    if corpus._origin is not None and record.keys() & {"embeddings", "features"}:
        encoder, probe = corpus._origin
        record["encoder"] = {"name": encoders.to_setting(encoder), "probe": probe}
    return record


def _dropped_record(dropped: DroppedWords, texts: bool) -> list[Record] | Record:
    """The words by reason. Rare words and numbers may be private, so they go with the texts."""
    if isinstance(dropped, PackedDropped):
        dropped = dropped if texts else dropped.with_reasons(DELIBERATE)
        return {n: lazy.to_record(getattr(dropped, n)) for n in ("words", "counts", "reasons")}
    groups: dict[str, dict[str, int]] = {}
    for word, (count, reason) in dropped.items():
        if texts or reason in DELIBERATE:
            groups.setdefault(reason, {})[word] = count
    return [
        {"reason": reason, "words": list(counts), "counts": list(counts.values())}
        for reason, counts in groups.items()
    ]


def _dropped(groups: list[Record] | Record) -> DroppedWords:
    if isinstance(groups, dict):
        packed = PackedDropped(**{name: lazy.from_record(part) for name, part in groups.items()})
        return packed if packed.words.is_large else dict(packed.items())
    return {
        word: (int(count), str(group["reason"]))
        for group in groups
        for word, count in zip(
            _strings("a dropped list", group["words"]), group["counts"], strict=True
        )
    }


def _authors(saved: Any) -> Any:
    """Millions of bylines may differ, so those that were stored tidy are not tidied again."""
    if not isinstance(saved, lazy.Coded):
        return saved
    if {*map(type, saved.values)} - {list, tuple} or {*map(type, chain(*saved.values))} - {str}:
        raise ValueError("a byline is not a list of names.")
    return lazy.Coded(saved.codes, list(map(tuple, saved.values)), "authors")


def _covariate(saved: Record) -> Covariate:
    values, levels = saved["values"], saved["levels"]
    is_dates = levels is None and values.dtype == np.int64
    return Covariate(values.view("datetime64[us]") if is_dates else values, levels)


def _strings(name: str, values: object, at_least: int = 0) -> tuple[str, ...]:
    if (
        not isinstance(values, list)
        or len(values) < at_least
        or not all(isinstance(value, str) for value in values)
    ):
        raise ValueError(f"{name} is not a list of words.")
    return tuple(values)


def _tokenizer(saved: Record, function: Splitter | None) -> Tokenizer:
    # Older files lack these.
    saved = {"segmented": False, "drop_copyright": False, "lemmas": None} | saved
    function = str.split if saved["function_name"] == WHITESPACE else function
    if not all(isinstance(saved[name], kind) for name, kind in _TOKENIZER_SETTINGS.items()):
        raise ValueError("a tokeniser setting has the wrong type.")
    return Tokenizer(
        **{name: saved[name] for name in _TOKENIZER_SETTINGS},
        stop_words=frozenset(_strings("the stop list", saved["stop_words"])),
        phrases=tuple(_strings("a phrase", phrase, at_least=2) for phrase in saved["phrases"]),
        function=None if saved["function_name"] is None else function,
    )


def from_record(record: Record, function: Splitter | None) -> Record:
    """The arguments of ``Corpus``, which validates them."""
    time, tokenizer, sentences = record["time"], record["tokenizer"], record["sentences"]
    sentences = sentences and {name: lazy.from_record(x) for name, x in sentences.items()}
    origin, features = record.get("encoder"), record.get("features")
    if time is not None:
        if (time.dtype.name, record["time_unit"]) not in (("float64", None), ("int64", "us")):
            raise ValueError("its times are neither numbers nor dates.")
        time = time.view("datetime64[us]") if record["time_unit"] else time
    return {
        **{name: record[name] for name in ("words", "offsets")},
        **{name: lazy.from_record(record[name]) for name in ("ids", "labels", "texts")},
        "authors": _authors(lazy.from_record(record["authors"])),
        "vocabulary": _strings("the vocabulary", record["vocabulary"]),
        "time": time,
        **{name: lazy.from_record(record.get(name)) for name in ("parents", "places")},
        "embeddings": record.get("embeddings"),
        "_origin": origin and Origin(encoders.from_setting(origin["name"]), origin["probe"]),
        "_features": features and Features.from_record(features, len(record["offsets"]) - 1),
        "_time_name": record.get("time_name") and str(record["time_name"]),
        "tokenizer": None if tokenizer is None else _tokenizer(tokenizer, function),
        "sentences": None if sentences is None else Sentences(**sentences),
        "_dropped": _dropped(record.get("dropped", [])),
        "_pruning": Pruning.of(**record["pruning"]) if "pruning" in record else None,
        "_covariates": {saved["name"]: _covariate(saved) for saved in record.get("covariates", ())},
    }
