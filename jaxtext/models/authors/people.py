"""Matching typed names with those that a fit knows, and which spellings may be one person's."""

import difflib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

import regex

from jaxtext._warnings import warn

_MISSPELLING_SIMILARITY = 0.85
_MAX_LISTED = 5
_MAX_COMPARED = 100
_TITLES = "dr prof professor mr mrs ms miss mx sir dame rev jr sr ii iii iv phd md ph msc dphil"
_PARTICLES = "van von der den de del della di da dos du la le el al bin ibn ter ten"
_IGNORED = frozenset(f"{_TITLES} {_PARTICLES}".split())
_DEGREES = re.compile(r"\b(?:Ph\.? ?D|M\.D)\b\.?")
_INITIALS = re.compile(r"\b[A-Z]{2,3}\b")

Given = tuple[str, ...]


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


class _Reading(NamedTuple):
    """A surname that a name may hold, the given names then left, and whether that is usual."""

    surname: str
    given: Given
    is_usual: bool


def _words(text: str, has_case: bool) -> list[str]:
    """Without titles and particles, unless that is all there is. "AB" is two initials."""
    text = _INITIALS.sub(lambda run: " ".join(run[0]), text) if has_case else text
    words = name_parts(text) if any(map(str.isalnum, text)) else []
    return [word for word in words if word not in _IGNORED] or words


def _readings(name: str) -> Iterator[_Reading]:
    name = _DEGREES.sub("", name).replace("_", " ")
    pieces = [piece for piece in name.split(",") if not _IGNORED.issuperset(name_parts(piece))]
    family, *rest = (_words(piece, not name.isupper()) for piece in pieces or [name])
    # Initials at the end, as in "Murray-Smith R", follow the whole surname.
    size = len(list(takewhile(lambda word: len(word) > 1, family)))
    if not rest and size and all(len(word) == 1 for word in family[size:]):
        family, rest = family[:size], [family[size:]]
    if given := tuple(word for piece in rest for word in piece):
        yield from (_Reading(surname, given, True) for surname in family)
        return
    # The surname may be double, or come first, as in "Wang Wei".
    whole = [place for place, word in enumerate(family) if len(word) > 1]
    for place in whole:
        is_first = place == 0 and len(family) == 2
        if is_first or 0 < place >= whole[-1] - 1 or len(family) == 1:
            given = tuple(family[1:] if is_first else family[:place])
            yield _Reading(family[place], given, place == whole[-1])


def _abbreviates(short: str, long: str, sure: bool) -> bool:
    return long.startswith(short) and (not sure or len(short) == 1 or short == long)


def _agree(one: _Reading, other: _Reading, sure: bool) -> bool:
    """``sure`` asks for more than a chance: no bare surname, no nickname, no differing initial."""
    pairs = [sorted(pair, key=len) for pair in zip(one.given, other.given, strict=False)]
    fits = [_abbreviates(short, long, sure) for short, long in pairs]
    if sure:
        return one.is_usual and other.is_usual and bool(fits) and all(fits)
    # Some people go by a middle name.
    shares_one = any(len(word) > 1 for word in {*one.given} & {*other.given})
    return (one.is_usual or other.is_usual) and (not fits or fits[0] or shares_one)


class People:
    """Known names, indexed by their surnames."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names, self._by_form = names, by_plain_name(names)
        self._by_surname: dict[str, list[tuple[str, _Reading]]] = defaultdict(list)
        for name in names:
            for reading in _readings(name):
                self._by_surname[reading.surname].append((name, reading))

    def like(self, name: str, *, sure: bool = False) -> list[str]:
        """The known names that could be this person's, itself among them if it is known."""
        found = dict.fromkeys(self._by_form.get(plain_name(name), ()))
        for own in _readings(name):
            others = self._by_surname.get(own.surname, ())
            found |= dict.fromkeys(other for other, theirs in others if _agree(own, theirs, sure))
        return list(found)

    def suspects(self, names: Sequence[str]) -> dict[str, list[str]]:
        """For each name, all who might have signed with it, typing errors included."""
        meant = misspellings(names, self.names)
        return {name: list(dict.fromkeys(self.like(name) + meant.get(name, []))) for name in names}

    def groups(self, names: Sequence[str]) -> list[list[str]]:
        """The spellings of each person, the fullest first.

        "A. Lee" beside both "Ann Lee" and "Adam Lee" could be either, so is in no group.
        """
        groups: dict[str, list[str]] = {}
        for name in sorted(names, key=lambda name: -_fullness(name)):
            firsts = [other for other in self.like(name, sure=True) if other in groups]
            if len(firsts) < 2:
                groups.setdefault(firsts[0] if firsts else name, []).append(name)
        return list(groups.values())


def _fullness(name: str) -> int:
    return sum(map(len, _words(_DEGREES.sub("", name), has_case=False)))
