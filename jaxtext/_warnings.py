"""Warnings that point at the user's own line."""

import sys
import traceback
import warnings


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn from the frame that called into jaxtext, however deep this call lies."""
    frames = enumerate(traceback.walk_stack(sys._getframe()), 1)
    ours = [n for n, (frame, _) in frames if frame.f_globals.get("__name__", "")[:8] == "jaxtext."]
    warnings.warn(message, category, stacklevel=ours[-1] + 1)
