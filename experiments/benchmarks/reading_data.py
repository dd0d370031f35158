"""Write JSON lines of any size, drawn from a topic model: id, text, category and year."""

from pathlib import Path

import numpy as np

from jaxtext.corpus.text.stop_words import ENGLISH

CATEGORIES = "arts", "business", "health", "politics", "science"
FIRST_YEAR, NUM_YEARS = 2000, 25
_WIDTH = 16
_MARKS = " ", ", ", ". "
_TOKENS_AT_ONCE = 200_000
_TABLE_SIZE = 2**20


def vocabulary(size: int, rng: np.random.Generator) -> list[str]:
    """Distinct words that are no stop words. As in English, the frequent ones are short."""
    words: dict[str, None] = {}
    letters = [np.array(list(kind)) for kind in ("bcdfghjklmnprstvwz", "aeiou")]
    while len(words) < size:
        lengths = 3 + rng.binomial(10, np.log10(len(words) + 10) / 11, 1000)
        drawn = np.stack([rng.choice(letters[place % 2], 1000) for place in range(13)], 1)
        spelled = ("".join(row[:n]) for row, n in zip(drawn.tolist(), lengths, strict=True))
        words |= dict.fromkeys(word for word in spelled if word not in ENGLISH)
    return list(words)[:size]


def _topic_tables(num_topics: int, num_words: int, rng: np.random.Generator) -> np.ndarray:
    """Each topic as a row of equally likely words. Together they follow Zipf's law."""
    weights = rng.dirichlet(np.full(num_topics, 0.1), num_words).T / (np.arange(num_words) + 10)
    ends = weights.cumsum(1) / weights.sum(1, keepdims=True)
    quantiles = (np.arange(_TABLE_SIZE) + 0.5) / _TABLE_SIZE
    return np.stack([row.searchsorted(quantiles).astype(np.int32) for row in ends])


def write_documents(
    path: Path | str,
    num_tokens: int,
    length: int = 200,
    *,
    num_topics: int = 20,
    num_words: int = 100_000,
    seed: int = 0,
) -> None:
    """Documents of ``length`` tokens. The category favours some topics, and the year the first."""
    rng = np.random.default_rng(seed)
    words, tables = vocabulary(num_words, rng), _topic_tables(num_topics, num_words, rng)
    spellings = np.array([word + mark for word in words for mark in _MARKS], f"S{_WIDTH}")
    marks = np.repeat([0, 1, 2], [226, 16, 14])
    topics, num_documents = np.arange(num_topics), num_tokens // length
    step = max(_TOKENS_AT_ONCE // length, 1)
    with Path(path).open("wb") as file:
        for first in range(0, num_documents, step):
            size = min(step, num_documents - first)
            groups, years = (
                rng.integers(len(CATEGORIES), size=size),
                rng.integers(NUM_YEARS, size=size),
            )
            prior = 0.1 + 0.2 * (topics % len(CATEGORIES) == groups[:, None])
            prior[:, 0] += 0.4 * years / NUM_YEARS
            mixtures = rng.gamma(prior) + 1e-300
            counts = rng.multinomial(length, mixtures / mixtures.sum(1, keepdims=True))
            own = np.repeat(np.tile(topics, size), counts.ravel())
            drawn = tables.take(own * _TABLE_SIZE + rng.integers(_TABLE_SIZE, size=len(own)))
            drawn = rng.permuted(drawn.reshape(size, length), axis=1)
            after = marks[rng.integers(len(marks), size=drawn.shape, dtype=np.uint8)]
            padded = spellings.take(len(_MARKS) * drawn + after)
            file.writelines(
                b'{"id": "d%d", "text": "%s", "category": "%s", "year": %d}\n'
                % (
                    first + row,
                    text.tobytes().translate(None, b"\0").capitalize().rstrip(),
                    CATEGORIES[groups[row]].encode(),
                    FIRST_YEAR + years[row],
                )
                for row, text in enumerate(padded)
            )
