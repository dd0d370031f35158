"""Dictionary forms of words, from simplemma."""

from collections.abc import Callable

from jaxtext._extras import require
from jaxtext.corpus.text.placeholders import PLACEHOLDERS
from jaxtext.corpus.text.tokenizer import Tokenizer


def language_code(choice: object, of_stop_words: str | None) -> str | None:
    """The code meant by the option ``lemmas``; True takes the language of the stop words."""
    if choice is None or choice is False:
        return None
    if choice is True:
        choice = of_stop_words or "english"
    codes = require("simplemma.strategies.dictionaries.dictionary_factory", "languages")
    name = str(choice).strip().lower()
    names = require("stop_words", "languages").LANGUAGE_MAPPING
    code = next((code for code, known in names.items() if known == name), name)
    if code not in codes.SUPPORTED_LANGUAGES:
        raise ValueError(
            f"There are no lemmas for {choice!r}: give a language such as 'english', or one of "
            f"{', '.join(sorted(codes.SUPPORTED_LANGUAGES))}."
        )
    return code


def lemmatizer(tokenizer: Tokenizer) -> Callable[[str], str]:
    """From a word to its lemma. It depends on the word alone, so new texts are treated alike."""
    lemmatize = require("simplemma", "languages").lemmatize
    phrases = {"_".join(phrase) for phrase in tokenizer.phrases}

    def lemma(word: str) -> str:
        if word in phrases:
            # neural_networks joins neural_network, but united_states stays.
            start, _, last = word.rpartition("_")
            return joined if (joined := f"{start}_{lemma(last)}") in phrases else word
        # Words of two letters are mostly abbreviations: "em" is not "they".
        if len(word) < 3 or not word.isalpha() or word in PLACEHOLDERS:
            return word
        found = lemmatize(word, tokenizer.lemmas)
        found = found.lower() if tokenizer.lowercase and word.islower() else found
        return found if found.isalpha() and len(found) >= tokenizer.min_length else word

    return lemma
