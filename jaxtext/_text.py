"""Users' text, made safe to show."""

import re

# These steer a terminal, or are not allowed in XML.
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def printable(text: str) -> str:
    """The text with a space for each control character."""
    return _CONTROL.sub(" ", text)
