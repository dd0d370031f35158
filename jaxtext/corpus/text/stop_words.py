"""Stop lists: our own for English, and the ``stop-words`` package's for other languages."""

import re
from collections.abc import Iterable

from jaxtext._extras import require

_ENGLISH = """
a an the this that these those each every either neither both all any some no none other others
another such same own few fewer many much more most less least several enough

i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself
she her hers herself it its itself they them their theirs themselves who whom whose which what
whoever whatever whichever someone somebody something anyone anybody anything everyone everybody
everything nobody nothing

about above across after against along among amongst around as at before behind below beneath
beside besides between beyond by despite down during except for from in inside into like near of
off on onto out outside over per since than through throughout till to toward towards under unlike
until unto up upon versus via with within without

and or nor but so yet if unless because although though while whilst whereas whether when whenever
where wherever whereby wherein why how however hence thus therefore thereby moreover furthermore
nevertheless nonetheless otherwise instead meanwhile then

am is are was were be been being have has had having do does did doing done can cannot could may
might must shall should will would ought get gets got getting let lets say says said use uses used
using become becomes became seem seems seemed

i'm i've i'd i'll we're we've we'd we'll you're you've you'd you'll he'd he'll she'd she'll it'd
it'll they're they've they'd they'll that'll who'd who've isn't aren't wasn't weren't haven't
hasn't hadn't don't doesn't didn't can't couldn't mustn't shan't shouldn't won't wouldn't needn't
ain't could've should've would've dont doesnt didnt isnt cant ive im

not yes again ago almost already also always anyway anywhere away else elsewhere even ever
everywhere here there indeed just maybe merely mostly never now nowhere often once only perhaps
quite rather really sometimes somehow somewhat somewhere soon still together too usually very well
actually respectively non

one ones two three etc et al eg ie cf vs pp ii iii mr mrs ms
"""
ENGLISH = frozenset(_ENGLISH.split())


_LANGUAGES = """
arabic bulgarian catalan chinese czech danish dutch english finnish french german greek gujarati
hebrew hindi hungarian indonesian italian japanese korean malaysian norwegian persian polish
portuguese romanian russian slovak spanish swedish turkish ukrainian vietnamese
"""
_LANGUAGE_NAMES = frozenset(_LANGUAGES.split())
# A real stop list is longer, and may well hold the word "english".
_SHORT_LIST = 20


def listed_words(words: object) -> frozenset[str]:
    """The words of a collection."""
    listed = list(words) if isinstance(words, Iterable) else [words] if words else []
    if not all(isinstance(word, str) for word in listed):
        raise ValueError("stop_words must be a language, a list of languages or words, or None.")
    return frozenset(str(word).strip() for word in listed)


def languages_in(choice: str | Iterable[str] | None) -> list[str]:
    """The languages that the option names: in a string, or in a short list."""
    if isinstance(choice, str):
        return [name for name in re.split(r"[\s,;+]+", choice.lower()) if name not in ("", "none")]
    if len(words := listed_words(choice)) > _SHORT_LIST:
        return []
    names = [word.strip().lower() for word in choice or ()]
    are_codes = "en" in names and all(len(word) == 2 for word in words)
    return [name for name in names if name in _LANGUAGE_NAMES or are_codes]


def resolve_stop_words(choice: str | Iterable[str] | None) -> frozenset[str]:
    """The words meant by languages' names or codes, by words, by both, or by None."""
    languages = languages_in(choice)
    words = () if isinstance(choice, str) else listed_words(choice)
    return frozenset(w for w in words if w.lower() not in languages).union(
        *map(_list_of, languages)
    )


def _list_of(language: str) -> frozenset[str]:
    if language in ("english", "en"):
        return ENGLISH
    package = require("stop_words", "languages")
    try:
        return frozenset(package.get_stop_words(language))
    except package.StopWordError:
        raise ValueError(
            f"There is no stop list for {language!r}: pass a list of words, None, or one of "
            f"{', '.join(sorted(package.AVAILABLE_LANGUAGES))}."
        ) from None
