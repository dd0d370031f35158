"""Reading a formula such as ``party * bs(year, df=4)`` without running any of it.

formulaic expands the operators. Its own way of making a matrix passes every call and every
``{...}`` to ``eval``, so calls are matched against a short list here, and worked out by us.
"""

import ast
import re
from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from formulaic.parser.types import ASTNode, Token

MAX_LENGTH = 5000
MAX_COLUMNS = 1000
_MAX_BRACKETS = 100
# Each function's arguments after the column, with their defaults.
FUNCTIONS: dict[str, dict[str, int | None]] = {
    "bs": {"df": 4, "degree": 3},
    "s": {"df": None},
    "poly": {"degree": 2},
    "log": {},
    "scale": {},
    "C": {"reference": None},
}
_ALLOWED = (
    "use column names, in backticks if they hold spaces, joined by +, * or :, and the functions "
    "bs(x, df=4), s(x), poly(x, 2), log(x), scale(x) and C(x, reference='a')"
)
_CALL = re.compile(r"(\w+)\s*\(\s*(?:`([^`]+)`|([\w.]+))\s*(?:,(.*))?\)", re.DOTALL)
# A call with its arguments, a name in backticks, or a plain name.
_FACTOR = re.compile(
    r"""[\w.]+\s*\((?:`[^`]*`|'[^']*'|"[^"]*"|[^()`'"])*\)|`[^`]+`|(?!\d+(?![\w.]))[\w.]+"""
)


class Factor(NamedTuple):
    """A column, perhaps inside a function whose other arguments are filled in."""

    column: str
    function: str | None = None
    arguments: tuple[object, ...] = ()


Term = tuple[Factor, ...]


def _call(text: str) -> Factor:
    refusal = ValueError(f"The formula cannot hold {text!r:.80}: {_ALLOWED}.")
    match = _CALL.fullmatch(text)
    if match is None or match[1] not in FUNCTIONS:
        raise refusal
    defaults = FUNCTIONS[match[1]]
    call = ast.parse(f"f({match[4] or ''})", mode="eval").body
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
        raise refusal
    given = dict(zip(defaults, call.args, strict=False)) | {k.arg: k.value for k in call.keywords}
    if len(given) < len(call.args) + len(call.keywords) or given.keys() - defaults.keys():
        raise refusal
    try:
        values = [ast.literal_eval(given[n]) if n in given else d for n, d in defaults.items()]
    except (ValueError, TypeError):
        raise refusal from None
    if not all(isinstance(value, str | int | float | None) for value in values):
        raise refusal
    return Factor(match[2] or match[3], match[1], tuple(values))


def _most_terms(node: "ASTNode | Token") -> int:
    """A bound on the number of terms, since a short product can expand to billions."""
    if not hasattr(node, "operator"):
        return 1
    sizes, symbol = [_most_terms(argument) for argument in node.args], node.operator.symbol
    if symbol not in "+-:*/":
        raise ValueError(f"The formula cannot hold {symbol!r}: {_ALLOWED}.")
    return sum(sizes) if symbol in "+-/" else sizes[0] * sizes[1] + (symbol == "*") * sum(sizes)


def _summands(node: "ASTNode | Token") -> list[str]:
    """The names and calls that are added up at the top of the formula."""
    if not hasattr(node, "operator"):
        return [] if node.token == "1" else [node.token]
    return [s for part in node.args for s in _summands(part)] if node.operator.symbol == "+" else []


def parse(formula: str) -> tuple[Term, ...]:
    """The terms without the intercept, single columns first and then their interactions."""
    from formulaic.errors import FormulaicError
    from formulaic.parser import DefaultFormulaParser

    if not isinstance(formula, str) or len(formula) > MAX_LENGTH:
        raise ValueError(
            f"A formula is a text of at most {MAX_LENGTH:,} characters, such as 'party + year', "
            f"not {formula!r:.60}."
        )
    factors: dict[Factor, str] = {}

    def stand_in(match: re.Match[str]) -> str:
        is_call = match[0].endswith(")")
        factor = _call(match[0]) if is_call else Factor(match[0].strip("`"))
        return f" {factors.setdefault(factor, f'v{len(factors)}')} "

    parser = DefaultFormulaParser(feature_flags=DefaultFormulaParser.FeatureFlags.NONE)
    try:
        # The parser evaluates some of what it reads, so it sees only operators and stand-ins.
        text = _FACTOR.sub(stand_in, formula.strip().removeprefix("~"))
        spelled = {name: factor for factor, name in factors.items()}
        if "~" in text:
            raise ValueError(
                f"Give only what follows ~ in the formula {formula!r:.80}, and put a name that "
                "holds it in backticks."
            )
        if odd := re.search(r"[^\sv\d+\-*:/()]|\*\*|[\d)]\s*\(", text):
            raise ValueError(f"The formula cannot hold {odd[0][-1]!r} there: {_ALLOWED}.")
        if text.count("(") > _MAX_BRACKETS:
            raise ValueError(f"The formula has over {_MAX_BRACKETS} brackets: use fewer.")
        if _most_terms(tree := parser.get_ast(text)) > MAX_COLUMNS:
            raise ValueError(f"The formula has over {MAX_COLUMNS:,} terms: use fewer products.")
        # The parser merges a + a, where the second is most likely a slip for another name.
        for name, count in Counter(_summands(tree)).items():
            if count > 1 and name in spelled:
                raise ValueError(f"The formula names {spelled[name].column!r} twice: give it once.")
        parsed = [[f.expr for f in term.factors] for term in parser.get_terms(text).root]
        terms = [
            tuple(spelled.get(f) or _call(f) for f in term) for term in parsed if term != ["1"]
        ]
    except (FormulaicError, SyntaxError, RecursionError, MemoryError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise ValueError(
            f"Cannot read the formula {formula!r:.80} ({cause}): {_ALLOWED}."
        ) from None
    if len(terms) == len(parsed):
        raise ValueError(f"The formula {formula!r:.80} removes the intercept: leave out 0 or -1.")
    if not terms:
        raise ValueError(
            f"The formula {formula!r:.80} names no column: write it as 'party + year'."
        )
    return tuple(sorted(terms, key=len))
