"""Matching the names that users type with those that a fit knows."""

import difflib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence

import regex

from jaxtext._warnings import warn

_MISSPELLING_SIMILARITY = 0.85
_MAX_LISTED = 5
_MAX_COMPARED = 100


def name_parts(name: str) -> list[str]:
    bare = regex.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", name.casefold()))
    return regex.findall(r"[\p{L}\p{M}\p{N}]+", bare) or [name]


def plain_name(name: str) -> str:
    """A name without its case, accents, punctuation or word order."""
    return " ".join(sorted(name_parts(name)))


def by_plain_name(names: Sequence[str]) -> dict[str, list[str]]:
    """The names that share each plain form."""
    groups = defaultdict(list)
    for name in names:
        groups[plain_name(name)].append(name)
    return dict(groups)


def unknown_author(name: object, known: Sequence[str], remedy: str = "") -> ValueError:
    close = difflib.get_close_matches(str(name), known, 3)
    advice = f"did you mean {' or '.join(map(repr, close))}?" if close else "see fit.authors."
    return ValueError(f"The fit has no author {name!r}: {advice}{remedy}")


def _given_first(name: str) -> str:
    return " ".join(part.strip() for part in name.split(",", 1)[::-1]).casefold()


def _variants(name: str) -> set[str]:
    """The letters less any one. Two names a typing error apart share a variant."""
    letters = "".join(name_parts(_given_first(name)))[:_MAX_COMPARED]
    return {plain_name(name), *(letters[:i] + letters[i + 1 :] for i in range(len(letters) + 1))}


def _is_close(name: str, other: str) -> bool:
    """Another initial is another person, as in "Brown, A." and "Brown, N."."""
    own, others = set(name_parts(name)), set(name_parts(other))
    if own - others and others - own and max(map(len, own ^ others)) == 1:
        return False
    ratio = difflib.SequenceMatcher(None, _given_first(name), _given_first(other)).ratio()
    return own == others or ratio >= _MISSPELLING_SIMILARITY


def misspellings(names: Iterable[str], known: Sequence[str]) -> dict[str, list[str]]:
    """For unknown names, the known ones that are a typing error away."""
    unknown = defaultdict(list)
    for name in sorted(set(names).difference(known)):
        for variant in _variants(name):
            unknown[variant].append(name)
    meant = defaultdict(list)
    for author in known if unknown else ():
        for name in {name for variant in _variants(author) for name in unknown.get(variant, ())}:
            if _is_close(name, author):
                meant[name].append(author)
    return dict(meant)


def warn_of_misspellings(names: Iterable[str], known: Sequence[str]) -> None:
    """A newcomer is allowed, but a misspelt name would pass for one."""
    if meant := misspellings(names, known):
        (name, (author, *_)), *others = sorted(meant.items())
        message = f"{name!r} counts as an unknown author: did you mean {author!r}?"
        if others:
            listed = ", ".join(f"{a!r} ({b[0]!r}?)" for a, b in others[:_MAX_LISTED])
            message += f" So do {len(others):,} more, such as {listed}."
        warn(message)
