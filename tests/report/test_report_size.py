"""The page has a bound, however many documents, authors, groups and dates there are."""

import numpy as np
import pytest

import jaxtext as jt
from jaxtext.report.page import authors, comparisons, headings, sections, words
from tests.report.test_report_page import written

pytestmark = pytest.mark.filterwarnings("ignore")


def crowded(size, num_topics, num_levels, num_covariates, num_words, length=12):
    """Every name is longer than a page shows, and every document has an author and a date."""
    rng, long = np.random.default_rng(0), "x" * 200
    tokens = rng.integers(num_words, size=(size, length))
    levels = np.array([f"{level}{long}" for level in range(num_levels)])
    corpus = jt.Corpus.from_texts(
        [" ".join(f"word{word:05}" for word in row) for row in tokens],
        ids=[f"{row}{long}" for row in range(size)],
        authors=[[f"{row // 10} {long}"] for row in range(size)],
        labels=[long] * size,
        time=np.datetime64("1500-01-01") + 5 * np.arange(size),
        covariates={f"group{n}": rng.choice(levels, size) for n in range(num_covariates)},
        min_count=1,
    )
    return jt.AuthorTopic(num_topics).fit(corpus, num_chains=2, num_sweeps=4, start="random")


def test_more_of_everything_makes_no_larger_page(monkeypatch, tmp_path):
    monkeypatch.setattr(authors, "MAX_AUTHORS", 20)
    monkeypatch.setattr(headings, "_MAX_LISTED", 200)
    monkeypatch.setattr(sections, "MAX_ROWS", 10)
    monkeypatch.setattr(comparisons, "_MAX_ROWS", 20)
    monkeypatch.setattr(words, "MAX_SEARCHABLE_WORDS", 100)

    def size(scale):
        fit = crowded(400 * scale, 3, 4 * scale, 2, 200 * scale)
        return len(written(fit, tmp_path)[0].encode())

    assert size(8) < 1.05 * size(1)


@pytest.mark.slow
@pytest.mark.long
def test_a_page_at_every_limit_has_the_size_that_the_manual_gives(tmp_path):
    fit = crowded(26_000, 20, 45, 6, 25_000, length=900)
    page, data = written(fit, tmp_path)
    people = data["sections"][1]
    assert len(people["entries"]) == authors.MAX_AUTHORS and len(data["compare"]) == 5
    assert len(people["catalogue"]["id"]) == headings._MAX_LISTED
    assert len(data["sections"][0]["index"]) == words.MAX_SEARCHABLE_WORDS
    assert len(page.encode()) < 30e6
