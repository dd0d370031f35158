"""Lists of cue words, the user's or those of ``english.toml``, matched to a corpus's labels."""

import os
import tomllib
from collections.abc import Iterable, Mapping
from importlib.resources import files
from pathlib import Path

from jaxtext.corpus.columns import canonical
from jaxtext.corpus.metadata import Label, as_label, is_list
from jaxtext.readers.word_lists import read_word_lists

Cues = dict[Label, tuple[str, ...]]

_ENGLISH = tomllib.loads(files(__package__).joinpath("english.toml").read_text("utf-8"))


def _listed(words: str = "", phrases: str = "") -> tuple[str, ...]:
    listed = (" ".join(phrase.split()) for phrase in phrases.split(","))
    return (*words.split(), *filter(None, listed))


ROLES = tuple(_ENGLISH["thesis"])
ROLE_CUES = {role: _listed(**x) for role, x in (_ENGLISH["thesis"] | _ENGLISH["further"]).items()}
ROLE_WORDS: dict[str, str] = _ENGLISH["descriptions"]
CONCEPTS = tuple(_listed(**concept) for concept in _ENGLISH["concepts"].values())
# Lists whose bearing on the labels, whatever those are, the tagger learns.
GENERAL_LISTS = (*ROLE_CUES.values(), ("we", "our"), ("CITATION",))
# In abstracts and introductions, from the validity set of Chambers (2013), rounded.
ROLE_SHARES = {"AIM": 0.05, "OWN": 0.28, "CONT": 0.05, "BASE": 0.02, "MISC": 0.6}
_ROLE_NAMES = {x: role for role, names in _ENGLISH["synonyms"].items() for x in names.split()}
_ROLE_NAMES |= {canonical(role): role for role in ROLE_CUES}


def meaning(label: Label) -> str:
    """What two spellings of one label have in common."""
    return _ROLE_NAMES.get(canonical(label), canonical(label))


def as_cues(cue_words: object, name: str = "cue_words") -> Cues:
    """A mapping from labels to words and phrases, checked and copied."""
    if not isinstance(cue_words, Mapping):
        raise ValueError(
            "cue_words must map each label to its words and phrases, as in "
            f"{{'AIM': ['propose', 'in this paper'], 'MISC': []}}, not {cue_words!r:.60}."
        )
    cues: Cues = {}
    for key, values in cue_words.items():
        label = as_label(key)
        listed = list(values) if is_list(values) else [None]
        if not isinstance(label, str | int) or not all(isinstance(cue, str) for cue in listed):
            raise ValueError(f"{name}[{key!r}] must be a list of strings, not {values!r:.60}.")
        listed = sorted(listed, key=str) if isinstance(values, set | frozenset) else listed
        cues[label] = tuple(dict.fromkeys((*cues.get(label, ()), *map(str, listed))))
    return cues


def cues_by_label(given: Cues | None, seen: Iterable[Label | None]) -> Cues:
    """Every label in order, with its cues: those given, or else the default ones that fit.

    The labels are those seen in the corpus and those that the given lists name. Letter case and
    the usual other names of a role do not matter in matching the two.
    """
    labels = sorted({label for label in seen if label is not None}, key=label_order)
    if given is None:
        return {label: ROLE_CUES.get(meaning(label), ()) for label in labels or ROLES}
    cues: Cues = dict.fromkeys(labels, ())
    for key, listed in given.items():
        alike = [label for label in labels if meaning(label) == meaning(key)]
        label = key if key in cues or not alike else alike[0]
        cues[label] = cues.get(label, ()) + listed
    if not labels and set(map(meaning, cues)) == set(ROLES[:-1]):
        cues[ROLES[-1]] = ()  # The role of all other sentences has no cues, and often no list.
    return cues


def expected_shares(cues: Cues) -> list[float]:
    """A first guess at how common the labels are, up to a factor.

    Outside the five roles, a label without cues is taken for the one that holds all the rest.
    """
    if sorted(map(meaning, cues)) == sorted(ROLES):
        return [ROLE_SHARES[meaning(label)] for label in cues]
    return [1.0 if listed else 2.0 for listed in cues.values()]


def label_order(label: Label) -> tuple[int, bool, Label]:
    roles = [*ROLES, meaning(label)]
    return roles.index(meaning(label)), isinstance(label, str), label


def read_cue_words(path: str | os.PathLike[str]) -> Cues:
    """The cues in a file. A folder's files may be named after the five roles in any usual way."""
    cues = as_cues(read_word_lists(path))
    if Path(path).expanduser().is_dir() and set(map(meaning, cues)) <= set(ROLES):
        return {meaning(name): cues[name] for name in sorted(cues, key=label_order)}
    return cues
