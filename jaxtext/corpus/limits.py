"""The largest input that is accepted, set above the largest public topic-model corpora."""

from jaxtext._resources import available_memory

MAX_TOKENS = 1_000_000_000_000
MAX_WORDS = 1_000_000_000
MAX_DOCUMENTS = 2_000_000_000
MAX_UNPACKED_BYTES = 16 * 2**40
# Lower limits hold for what is held in memory whole, such as counts or a workbook.
MAX_HELD_TOKENS = 1_000_000_000
MAX_HELD_WORDS = 20_000_000
MAX_HELD_DOCUMENTS = 20_000_000
MAX_HELD_BYTES = 32 * 2**30
MAX_LINE_LENGTH = 50_000_000
# Text packs about fourfold, so a far higher ratio marks a decompression bomb.
MAX_PACKING_RATIO = 200
BYTES_AT_ANY_RATIO = 100 * 2**20
# In real counts a word occurs a few times in a document, and most words and documents occur.
MAX_EXPANSION_RATIO = 1000
TOKENS_AT_ANY_RATIO = 50_000_000
NAMES_AT_ANY_RATIO = 5_000_000


def check_size(
    *, tokens: float = 0, words: int = 0, documents: int = 0, streamed: bool = False
) -> None:
    """Refuse a corpus past a limit, before anything of that size is allocated."""
    for size, most, most_held, unit in (
        (tokens, MAX_TOKENS, MAX_HELD_TOKENS, "tokens"),
        (words, MAX_WORDS, MAX_HELD_WORDS, "distinct words"),
        (documents, MAX_DOCUMENTS, MAX_HELD_DOCUMENTS, "documents"),
    ):
        limit = most if streamed else min(most, most_held)
        if size > limit:
            raise ValueError(
                f"The corpus has at least {int(size):,} {unit}, over the limit of {limit:,}: "
                "use a sample of it."
            )


def check_expansion(entries: int, *, tokens: float, words: int, documents: int) -> None:
    """Refuse counts that stand for a corpus far larger than themselves, or than the memory."""
    check_size(tokens=tokens, words=words, documents=documents)
    for size, allowance, unit in (
        (tokens, TOKENS_AT_ANY_RATIO, "tokens"),
        (words, NAMES_AT_ANY_RATIO, "words"),
        (documents, NAMES_AT_ANY_RATIO, "documents"),
    ):
        if size > max(allowance, MAX_EXPANSION_RATIO * entries):
            raise ValueError(
                f"The counts stand for {int(size):,} {unit} in only {entries:,} entries, over the "
                f"limit of {MAX_EXPANSION_RATIO:,} for each: check that they are counts of words."
            )
    needed, available = 8 * tokens + 100 * words + 60 * documents, available_memory()
    if needed > available:
        raise MemoryError(
            f"These counts need about {needed / 1e9:,.1f} GB as tokens, but this machine has "
            f"{available / 1e9:,.1f} GB: use a sample of them."
        )
