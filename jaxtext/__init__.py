"""Bayesian text models in JAX.

Only the names in ``__init__.pyi`` are public. Each is imported on first use, so that reading a file
or asking the command line for help does not start JAX.
"""

import os
from typing import Any

import lazy_loader

from jaxtext.ops.backend import note_fork as _note_fork

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_note_fork)


def _unpickle(*arguments: Any) -> object:
    """Users' pickles name this function, so it must never move."""
    from jaxtext.io import unpickle

    return unpickle(*arguments)
