"""What a fit can show, judged by what it offers and never by its class."""

from typing import Any

import numpy as np
import pandas as pd

from jaxtext.models.core.base import Fit


def offers(fit: Any, *names: str) -> bool:
    """Whether a fit has all these attributes. Unlike ``hasattr``, this computes none of them."""
    return set(names).issubset(dir(fit))


def check_fit(fit: Any, caller: str) -> None:
    if not isinstance(fit, Fit):
        raise TypeError(
            f"{caller} needs a fit, not {type(fit).__name__}: pass what model.fit or load returns."
        )


def check_offers(fit: Any, caller: str, what: str, *names: str) -> None:
    check_fit(fit, caller)
    if not offers(fit, *names):
        raise TypeError(
            f"{caller} needs a fit with {what}, which {type(fit.model).__name__} lacks."
        )


def has_topics(fit: Any) -> bool:
    return offers(fit, "topic_word", "doc_topic", "topic_share")


def has_trends(fit: Any) -> bool:
    """Whether the fit has topics, and enough dated documents to give them slopes."""
    time = fit.corpus.time
    if time is None or not offers(fit, "trends", "topics_over_time"):
        return False
    dated = time[~pd.isna(time) & (fit.corpus.lengths > 0)]
    return len(dated) >= 3 and len(np.unique(dated)) > 1


def stability(fit: Any) -> pd.DataFrame | None:
    """Each topic's ``stability`` and ``chains``, if the fit has matched several chains' topics."""
    if not offers(fit, "topics", "num_chains") or fit.num_chains < 2:
        return None
    table = fit.topics()
    return table if {"stability", "chains"}.issubset(table) else None


def word_weights(fit: Any) -> np.ndarray | None:
    """The matrix whose rows ``top_words`` describes, unless it is too large to build unasked."""
    names = "topic_word", "label_word", "class_word", "components"
    return next((getattr(fit, name) for name in names if offers(fit, name)), None)
