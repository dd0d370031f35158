"""What the tagger knows before it starts: its labels, their cues, and their examples."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.encode import as_corpus
from jaxtext.corpus.sentences.places import Places
from jaxtext.models.roles.base import commonest_sections
from jaxtext.models.roles.cues.default import CONCEPTS, GENERAL_LISTS, ROLE_CUES
from jaxtext.models.roles.cues.lists import Cues, expected_shares
from jaxtext.models.roles.cues.moves import assign_moves, examples
from jaxtext.models.roles.cues.schemes import Roles, known_roles, own_cues
from jaxtext.models.roles.plans import TaggerPlan, widened
from jaxtext.models.roles.priors import cue_tokens
from jaxtext.models.roles.tagger.layout import usual_shares

MAX_SECTIONS = 16


def _spelled(corpus: Corpus, cues: Iterable[str]) -> list[list[int]]:
    return list(map(list, sorted(set(cue_tokens(corpus, cues)) - {()})))


def plan_from_cues(
    corpus: Corpus, cues: Cues, general: Iterable[Iterable[str]] = GENERAL_LISTS
) -> TaggerPlan:
    """A plan with these cues and no examples."""
    own = [_spelled(corpus, listed) for listed in cues.values()]
    others = (_spelled(corpus, listed) for listed in general)
    return TaggerPlan(
        labels=list(cues),
        shares=expected_shares(cues),
        cues=own,
        general=[listed for listed in others if listed and listed not in own],
        sections=commonest_sections(Places(corpus))[:MAX_SECTIONS],
    )


def with_cues_spelled(corpus: Corpus) -> Corpus:
    """A subset in which the built-in words, which are no secret, never count as excluded."""
    if corpus._parent_words is None:
        return corpus
    lists = *ROLE_CUES.values(), *GENERAL_LISTS, *CONCEPTS, *examples().values()
    built_in = as_corpus(corpus, [text for texts in lists for text in texts]).vocabulary
    return replace(corpus, _parent_words=corpus._parent_words.difference(built_in))


def plan_from_roles(corpus: Corpus, roles: Roles) -> TaggerPlan:
    """A plan with the roles' own cues, and all that is built in for those that it knows."""
    known, given = known_roles(roles), own_cues(roles, corpus.vocabulary)
    moves, cues = assign_moves(known), dict(zip(roles, given, strict=True))
    for role, number in known.items():
        cues[list(roles)[number]] += ROLE_CUES[role]
    chosen = [(label, text) for move, label in moves.items() for text in examples()[move]]
    texts, general = [text for _, text in chosen], (*GENERAL_LISTS, *CONCEPTS * bool(moves))
    # With these words, a fit to a few articles still knows its cues when new ones bring them.
    met = as_corpus(corpus, texts + [cue for x in (*cues.values(), *general) for cue in x])
    words = sorted(set(met.vocabulary) - {*corpus.vocabulary, *(corpus._dropped or ())})
    wide = widened(corpus, words)
    plan = replace(
        plan_from_cues(wide, cues, general),
        words=words,
        given=[_spelled(wide, listed) for listed in given] if any(given) else None,
        descriptions=[
            f"{label}: {text if isinstance(text, str) else ', '.join(text)}" if text else ""
            for label, text in roles.items()
        ],
    )
    if not moves:
        return plan
    encoded = wide._encode(texts, quiet=True)[0]
    plan = replace(
        plan,
        moves=moves,
        examples=[encoded.words[start:stop].tolist() for start, stop in pairwise(encoded.offsets)],
        example_labels=[label for label, _ in chosen],
    )
    places = Places(corpus)
    shares = np.mean(usual_shares(plan, places)[plan.chains(places)[0]], axis=0)
    return replace(plan, shares=shares.round(4).clip(1e-4).tolist())
