"""Keywords as a word prior: checking them, finding them in a corpus, and saying how they fared."""

import re
from collections.abc import Iterable, Mapping
from numbers import Integral

import numpy as np
import pandas as pd

from jaxtext.analysis.blocks import documents, taken, tokens_of
from jaxtext.analysis.names import TopicNames, checked_name
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.encode import as_corpus
from jaxtext.corpus.metadata import is_list
from jaxtext.samplers.sweep.settings import PseudoCounts

Keywords = Mapping[str, Iterable[str]]

MAX_STRENGTH = 100
_MAX_STARS = 3
# Chosen on the training parts of Reuters and 20 Newsgroups, and on planted themes.
_SHARE_OF_A_TOPIC, _MAX_MULTIPLE = 0.03, 10
_SHARE_IN_FORMAT_2 = 0.1
_TOP_WORDS, _LEAST_REACH = 10, 1 / 3


def as_keywords(keywords: object) -> dict[str, tuple[str, ...]]:
    """The user's keywords, checked and copied."""
    if not isinstance(keywords, Mapping) or not keywords:
        raise ValueError(
            "keywords must map each topic's name to its words, as in "
            f"{{'shipping': ['ship', 'port']}}, not {keywords!r:.60}."
        )
    checked: dict[str, tuple[str, ...]] = {}
    names = [checked_name(name, topic) or f"topic_{topic}" for topic, name in enumerate(keywords)]
    TopicNames(tuple(names)).check_distinct()
    for name, words in zip(names, keywords.values(), strict=True):
        listed = list(words) if is_list(words) else []
        if not listed or not all(isinstance(word, str | Integral) for word in listed):
            raise ValueError(f"keywords[{name!r}] must be a list of words, not {words!r:.60}.")
        spelled = [str(word).strip() for word in listed]
        # A set's order differs from process to process.
        spelled = sorted(spelled) if isinstance(words, set | frozenset) else spelled
        checked[name] = tuple(dict.fromkeys(spelled))
    return checked


class FoundKeywords:
    """Keywords in one corpus, as pseudo-counts that grow with it.

    At a strength of 1, a topic's keywords share prior counts in proportion to their own counts,
    which come to 3% of an average topic's tokens, or ten times their own if that is less. With much
    more, the topic would do best to keep only its keywords, and leave its theme to a free one. So,
    as in keyATM (Eshima, Imai and Sasaki, 2024), the data say how much of the topic the keywords
    are.

    Attributes:
        rows: A topic, a keyword as given and a word id, which is -1 if the corpus lacks it.
        pseudo: The word prior beyond beta.
    """

    def __init__(
        self,
        keywords: Keywords,
        strength: float,
        corpus: Corpus,
        num_topics: int,
        as_in_format_2: bool,
    ) -> None:
        self.names, self.corpus = tuple(keywords), corpus
        self.sizes = corpus._word_counts
        ids = {word: number for number, word in enumerate(corpus.vocabulary)}
        self.rows = [
            (topic, keyword, word)
            for topic, listed in enumerate(keywords.values())
            for keyword in listed
            for word in self._words(keyword, ids, as_in_format_2) or [-1]
        ]
        cells = dict.fromkeys((word, topic) for topic, _, word in self.rows if word >= 0)
        words, topics = np.array(list(cells), np.int32).reshape(-1, 2).T
        # Topics that share a keyword share its weight.
        weights = self.sizes[words] / np.bincount(words)[words]
        share, least = (_SHARE_IN_FORMAT_2, 1) if as_in_format_2 else (_SHARE_OF_A_TOPIC, 0)
        wanted = share * corpus.num_tokens / num_topics
        multiples = (wanted / np.bincount(topics, weights)[topics]).clip(least, _MAX_MULTIPLE)
        counts = np.ceil(strength * multiples * weights)
        self.pseudo = PseudoCounts(words, topics, counts.clip(max=2**30).astype(np.int32))

    def _words(self, keyword: str, ids: dict[str, int], as_in_format_2: bool) -> list[int]:
        """The word that is spelled so, those that match it, or all of its tokens."""
        tokenizer, spellings = self.corpus.tokenizer, [keyword]
        unloaded = tokenizer and tokenizer.function_name and tokenizer.function is None
        if keyword in ids:
            return [ids[keyword]] if self.sizes[ids[keyword]] else []
        if as_in_format_2:  # A saved run must go on with the prior that it began with.
            spellings = spellings if unloaded else [*as_corpus(self.corpus, [keyword]).vocabulary]
        elif (joined := "_".join(keyword.lower().split())) in ids:
            spellings = [joined]
        elif "*" in keyword:
            pattern = re.compile(
                ".*?".join(map(re.escape, joined.split("*", _MAX_STARS))), re.IGNORECASE
            )
            spellings = list(filter(pattern.fullmatch, ids))
        elif not unloaded:
            parts = as_corpus(self.corpus, [keyword])
            spellings = [parts.vocabulary[word] for word in parts.words]
            # A corpus with no tokeniser has no stop words, and skips only the words that it lacks.
            is_whole = tokenizer or len(spellings) >= len(keyword.split())
            spellings = spellings if is_whole and all(word in ids for word in spellings) else []
        return [ids[word] for word in spellings if word in ids and self.sizes[ids[word]]]

    def parted(self) -> str:
        """A warning of the phrases that had to be taken word by word."""
        found: dict[str, list[str]] = {}
        for _, keyword, word in self.rows:
            if word >= 0 and " " in keyword and not re.search("[_ ]", self.corpus.vocabulary[word]):
                found.setdefault(keyword, []).append(self.corpus.vocabulary[word])
        lists = "; ".join(f"{keyword!r} as {', '.join(words)}" for keyword, words in found.items())
        return lists and (
            f"The corpus lacks these phrases, so each word counts by itself ({lists:.400}): to "
            "keep them whole, make the corpus with phrases=[...]."
        )

    def spelled(self) -> dict[str, list[str]]:
        """The keywords, with each that was found as the vocabulary spells it."""
        spellings: dict[str, list[str]] = {name: [] for name in self.names}
        vocabulary = self.corpus.vocabulary
        for topic, keyword, word in self.rows:
            spellings[self.names[topic]].append(vocabulary[word] if word >= 0 else keyword)
        return spellings

    def missing(self) -> str:
        """A warning of the keywords that the corpus lacks. A topic left with none is refused."""
        lost: dict[int, list[str]] = {}
        for topic, keyword, word in self.rows:
            if word < 0:
                lost.setdefault(topic, []).append(keyword)
        advice = "check the spelling, and whether min_count, the stop words or phrases took them"
        for topic, words in lost.items():
            if topic not in self.pseudo.topics:
                raise ValueError(
                    f"The corpus has none of the keywords of {self.names[topic]!r} "
                    f"({', '.join(words):.200}): {advice}."
                )
        lists = "; ".join(f"{self.names[k]}: {', '.join(words):.200}" for k, words in lost.items())
        return lists and f"The corpus lacks these keywords, so they do nothing ({lists}): {advice}."

    def table(self, counts: np.ndarray, numbers: np.ndarray) -> pd.DataFrame:
        """How each keyword fared.

        Args:
            counts: Topics x words counts of tokens, in the topics that are shown.
            numbers: For each sampled topic, the one that shows it, or -1.
        """
        vocabulary, rows = self.corpus.vocabulary, []
        for sampled, keyword, word in self.rows:
            if (topic := int(numbers[sampled])) < 0:
                continue
            rows.append({"topic": topic, "keyword": keyword, "word": "", "tokens": 0})
            if word >= 0:
                own, size = counts[:, word], self.sizes[word]
                rows[-1] |= {"word": vocabulary[word], "tokens": size, "main_topic": own.argmax()}
                rank = 1 + (counts[topic] > own[topic]).sum()
                rows[-1] |= {"in_topic": own[topic] / size, "rank": rank}
        columns = ["topic", "keyword", "word", "tokens", "in_topic", "rank", "main_topic"]
        types = {"topic": int, "in_topic": float, "rank": "Int64", "main_topic": "Int64"}
        return pd.DataFrame(rows, columns=columns).astype(types).set_index("topic")

    def _reaches(self, doc_topic: np.ndarray) -> np.ndarray:
        """The share of each named topic's tokens that is in documents with one of its keywords."""
        corpus, (words, topics, _) = self.corpus, self.pseudo
        owners = np.zeros((corpus.num_words, topics.max() + 1), bool)
        owners[words, topics] = True
        is_keyword, (reached, total) = owners.sum(1) > 0, np.zeros((2, owners.shape[1]))
        for docs in documents(corpus, "Keywords", 8 * doc_topic.shape[1]):
            own, offsets = tokens_of(corpus, corpus.words, docs)
            tokens = taken(doc_topic, docs)[:, : len(total)] * np.diff(offsets)[:, None]
            places, keyed = np.flatnonzero(is_keyword[own]), np.zeros(tokens.shape, bool)
            hits, named = np.nonzero(owners[own[places]])
            keyed[np.searchsorted(offsets, places[hits], "right") - 1, named] = True
            reached += (tokens * keyed).sum(0)
            total += tokens.sum(0)
        return reached / total

    def drift(self, counts: np.ndarray, doc_topic: np.ndarray) -> dict[int, str]:
        """What is wrong with each sampled topic that no longer answers to its keywords."""
        corpus, (words, topics, _), verdicts = self.corpus, self.pseudo, {}
        reaches, shares = self._reaches(doc_topic), np.bincount(words)
        for topic in np.unique(topics).tolist():
            own, reach = words[topics == topic], reaches[topic]
            held, size = counts[topic, own].sum(), counts[topic].sum()
            kept = held / (self.sizes[own] / shares[own]).sum()
            rank = 1 + (counts[topic] > counts[topic, own].max()).sum()
            if rank > _TOP_WORDS and reach < _LEAST_REACH:
                verdicts[topic] = (
                    f"has drifted from its keywords. It takes {size / corpus.num_tokens:.0%} of "
                    f"the tokens, {1 - reach:.0%} of them in documents with no keyword, and its "
                    f"first keyword ranks {rank:,}: raise num_topics, so that free topics take the "
                    "rest of the corpus, or raise keyword_strength."
                )
            elif kept < 0.5:
                verdicts[topic] = (
                    f"holds only {kept:.0%} of its keywords' tokens: choose keywords that belong "
                    "to one subject. fit.keywords() shows where each went."
                )
            elif held > 0.9 * size:
                verdicts[topic] = (
                    "holds little but its keywords: lower keyword_strength, or add keywords."
                )
        return verdicts
