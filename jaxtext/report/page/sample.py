"""The documents whose words a page counts, where counting them all would take long."""

import numpy as np

from jaxtext.analysis.topics import Topics

TOKENS, LEAST_DOCUMENTS = 25_000_000, 10_000


def sample_of(topics: Topics) -> np.ndarray | None:
    """A mask of random documents with words, the same every time; None if all can be counted."""
    corpus = topics.corpus
    if (share := max(TOKENS / corpus.num_tokens, LEAST_DOCUMENTS / len(corpus))) >= 1:
        return None
    return (np.random.default_rng(0).random(len(corpus)) < share) & (topics.kept_tokens > 0)


def sample_note(topics: Topics, subject: str) -> str:
    """A sentence to add to a section's text, if it rests on the sample."""
    if (chosen := sample_of(topics)) is None:
        return ""
    return (
        f" {subject} from a fixed random sample of {chosen.sum():,} of the "
        f"{len(chosen):,} documents."
    )
