"""Schemes of roles: those built in, and a user's own names with cues or descriptions."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import regex

from jaxtext.corpus.columns import canonical
from jaxtext.corpus.metadata import Label, as_label, is_list
from jaxtext.corpus.text.stop_words import ENGLISH
from jaxtext.models.roles.cues.lists import ROLE_WORDS, ROLES, as_cues, meaning

# For each role, its cues or its description.
Roles = dict[Label, tuple[str, ...] | str]

SCHEMES = {
    "abstract": ("background", "objective", "method", "result", "conclusion"),
    "thesis": ROLES,
    "piboso": ("background", "population", "intervention", "outcome", "study design", "other"),
}
_STEM = 6
_ABOUT_SENTENCES = {"sentence", "sentences", "describes", "states", "says", "mentions", "explains"}


def as_roles(roles: object) -> Roles:
    """A scheme's name, a list of names, or a mapping to cues or descriptions, checked."""
    if isinstance(roles, str) and canonical(roles) in SCHEMES:
        roles = SCHEMES[canonical(roles)]
    if not isinstance(roles, Mapping) and not is_list(roles):
        raise ValueError(
            f"roles must be one of {', '.join(map(repr, SCHEMES))}, a list of names, or a mapping "
            f"from each name to its cue words or a description, not {roles!r:.60}."
        )
    names = sorted(roles, key=str) if isinstance(roles, set | frozenset) else list(roles)
    found: Roles = {}
    for name in names:
        label, given = as_label(name), roles[name] if isinstance(roles, Mapping) else None
        if not isinstance(label, str | int) or canonical(label) in map(canonical, found):
            raise ValueError(f"Each of the roles needs a name of its own, unlike {name!r:.60}.")
        listed = () if given is None else given
        found[label] = given if isinstance(given, str) else as_cues({name: listed}, "roles")[label]
    return found


def spelled_as(roles: Roles, seen: Iterable[Label | None]) -> Roles:
    """The roles, under the spellings of the labels that a corpus has."""
    labels = [label for label in dict.fromkeys(seen) if label is not None]
    names = {label: label for label in labels if label in roles}
    for label in (label for label in labels if label not in roles):
        alike = [role for role in roles if role not in names and meaning(role) == meaning(label)]
        if not alike:
            raise ValueError(
                f"The corpus has the label {label!r}, which is none of the roles "
                f"{str(list(roles))[1:-1]:.200}: add it to them, or leave out roles."
            )
        names[alike[0]] = label
    return {names.get(role, role): given for role, given in roles.items()}


def _words(text: object) -> list[str]:
    return regex.findall(r"\p{L}+", str(text).lower())


def known_roles(roles: Roles) -> dict[str, int]:
    """For each built-in role, the number of the label that stands for it, if any.

    A label is known by its name or, failing that, by words of its name and description.
    """
    meanings = list(map(meaning, roles))
    found = {role: meanings.index(role) for role in ROLE_WORDS if role in meanings}
    texts = [
        set() if name in found else {*_words(label), *_words(given * isinstance(given, str))}
        for name, (label, given) in zip(meanings, roles.items(), strict=True)
    ]
    for role, words in ROLE_WORDS.items():
        hits = [len(text.intersection(words.split())) for text in texts]
        if role not in found and any(hits):
            found[role] = hits.index(max(hits))
    return found


def own_cues(roles: Roles, vocabulary: Sequence[str]) -> list[tuple[str, ...]]:
    """Each role's cues. A description gives its own words, and the corpus's that begin alike."""
    described = [
        set(_words(given)) - ENGLISH - _ABOUT_SENTENCES if isinstance(given, str) else set()
        for given in roles.values()
    ]
    uses = Counter(stem for words in described for stem in {word[:_STEM] for word in words})

    def cues(words: set[str]) -> tuple[str, ...]:
        stems = {word[:_STEM] for word in words if uses[word[:_STEM]] == 1}
        forms = stems | {f"{stem}s" for stem in stems}
        return tuple(sorted(word for word in {*words, *vocabulary} if word[:_STEM] in forms))

    return [
        cues(words) if isinstance(given, str) else given
        for given, words in zip(roles.values(), described, strict=True)
    ]
