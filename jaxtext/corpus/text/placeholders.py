"""Citations, equations and numbers, each replaced by one word that says only its kind."""

import regex

CITATION, NUMBER, SYMBOL = PLACEHOLDERS = "CITATION", "NUMBER", "SYMBOL"

# Stand-ins that pass through a tokeniser's splitting and lower-casing as ordinary words.
_STAND_INS = {name: f"qqplaceholder{name.lower()}qq" for name in PLACEHOLDERS}
SPELLINGS = {stand_in: name for name, stand_in in _STAND_INS.items()}

_YEAR = r"(?:1[89]|20)\d\d[a-z]?"
_OPERAND = r"(?:\p{L}\w{0,2}+(?:\([^()]{1,20}\))?|[-\u2212]?\.?\d++(?:[.,]\d++)*+)"
# Every repeat is bounded or possessive, so the time taken is linear in the text.
_PATTERNS = {
    CITATION: [
        r"CITATION",
        r"\\[a-z]{0,6}cite[a-z]{0,6}\*?(?:\[[^\]]{0,80}\]){0,2}\{[^{}]{1,400}\}",
        r"\[[1-9]\d{0,3}(?:\s?[-,;\u2013\u2014]\s?[1-9]\d{0,3}){0,60}\]",
        rf"[(\[](?=[^()\[\]]{{0,60}}\p{{Lu}}\p{{L}})[^()\[\]]{{1,400}}?[\p{{L}}.,] {_YEAR}"
        r"(?:[,:] ?(?:pp?\. ?)?[-\d\u2013]{1,9})?[)\]]",
        rf"(?<=(?:\p{{Lu}}[\p{{L}}'\u2019]{{1,30}}|al\.?) )\({_YEAR}(?:[,;] ?{_YEAR}){{0,9}}\)",
    ],
    SYMBOL: [
        r"SYMBOL|FORMULA|EQUATION",
        r"\$\$[^$]{1,1000}\$\$|\$(?=\S)[^$]{1,300}(?<=\S)\$(?!\d)",
        r"\\\([^\n]{1,300}?\\\)|\\\[.{1,1000}?\\\]",
        r"\\begin\{(?:equation|align)\*?\}.{1,1000}?\\end\{[a-z]{5,8}\*?\}",
        rf"(?<![\w.]){_OPERAND}(?:\s?[+*/^]\s?{_OPERAND}){{0,9}}\s?[=<>\u2248\u2260\u2264\u2265]=?"
        rf"\s?{_OPERAND}(?:\s?[-+*/^=<>]\s?{_OPERAND}){{0,20}}(?!\w)",
    ],
    NUMBER: [r"NUMBER", r"(?<!\w|\p{L}-)\d++(?:[.,]\d++)*+(?!\w)"],
}
_ANY = regex.compile(
    "|".join(f"(?P<{name}>{'|'.join(patterns)})" for name, patterns in _PATTERNS.items()),
    regex.DOTALL,
)
_HINT = regex.compile(r"[\d$\\=<>\u2248\u2260\u2264\u2265]|[A-Z]{6}")


def mark(text: str) -> str:
    """The text with a stand-in, which ``SPELLINGS`` names, for each thing to be replaced."""
    if not _HINT.search(text):
        return text
    return _ANY.sub(lambda match: f" {_STAND_INS[match.lastgroup]} ", text)


def spans(text: str) -> list[tuple[str, slice]]:
    """Each placeholder of a text, with the stretch that it replaces."""
    return [(match.lastgroup, slice(*match.span())) for match in _ANY.finditer(text)]
