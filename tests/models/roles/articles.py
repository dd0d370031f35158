"""Made-up articles with planted roles, shared by the tests so that kernels compile once."""

import functools

import numpy as np

import jaxtext as jt

WORDS = {
    "setup": "preheat grease measure sift chop rinse",
    "cook": "simmer stir bake fry whisk roast",
    "serve": "garnish plate slice drizzle enjoy chill",
}
CUES = {label: words.split()[:2] for label, words in WORDS.items()}
FILLERS = ["the", "a", "it", "then", "and", "well"]


def planted(num_articles, seed, labelled=None, names=None):
    """Recipes whose sentences go through the three roles; only the first few are labelled."""
    rng, texts, labels = np.random.default_rng(seed), [], []
    for _ in range(num_articles):
        roles = np.repeat(list(WORDS), rng.integers(2, 5, 3)).tolist()
        words = [[*rng.choice(WORDS[role].split(), 3), *rng.choice(FILLERS, 3)] for role in roles]
        texts.append([" ".join(rng.permutation(sentence)) for sentence in words])
        labels.append([(names or {}).get(role, role) for role in roles])
    labels = [row if labelled is None or n < labelled else None for n, row in enumerate(labels)]
    return jt.Corpus.from_sentences(texts, labels=labels)


def papers():
    """Six tiny papers, one of them empty, with sections, domains and some labels."""
    texts = [
        ["Topic models are popular [1].", "However, they are slow.", "We propose a sampler."],
        ["Cells divide (Lee, 2001).", "In this paper we count 40 cells.", "We show they grow."],
        [],
        ["Models are not exact.", "", "We extend <script>alert(1)</script> models."],
        ["Cells are small.", "We propose $x = 2$ cells."],
        ["Samplers are slow [2].", "Our results show they are exact."],
    ]
    sections = [["abstract", *["introduction"] * (len(row) - 1)][: len(row)] for row in texts]
    labels = [["MISC", "CONT", "AIM"], ["MISC", None, "OWN"], [], None, None, None]
    domains = ["ml", "bio", "ml", "ml", "bio", None]
    ids = ["a", "b", "c", "=SUM(A1)", "e", "f"]
    return jt.Corpus.from_sentences(texts, sections, labels, domains, ids)


# Model-written and model-labelled.
ABSTRACTS = [
    [
        ("background", "Sepsis kills millions of people each year."),
        ("background", "Early warning scores exist, but they perform poorly in children."),
        ("objective", "We aimed to develop a model that predicts sepsis on arrival."),
        ("method", "We analysed 48,000 visits at two hospitals with gradient boosting."),
        ("result", "The model had an AUC of 0.91."),
        ("result", "It flagged cases four hours earlier than clinicians did."),
        ("conclusion", "Routine data could support earlier treatment."),
    ],
    [
        ("background", "Coral reefs are declining worldwide."),
        ("objective", "Here we ask whether herbivorous fish speed up recovery after bleaching."),
        ("method", "We surveyed 60 reefs over ten years."),
        ("result", "Reefs with more parrotfish regained cover twice as fast."),
        ("result", "No such effect was seen on deep reefs."),
        ("conclusion", "Protecting herbivores may therefore improve resilience."),
    ],
    [
        ("background", "Remote work has spread quickly."),
        ("background", "Its effect on careers is debated."),
        ("objective", "This paper estimates that effect."),
        ("method", "Payroll records of 12 firms were linked to a survey."),
        ("result", "Remote staff were promoted 18% less often."),
        ("conclusion", "Firms should review how they judge performance."),
    ],
]


def abstracts():
    return jt.Corpus.from_sentences([[text for _, text in article] for article in ABSTRACTS])


def fit_briefly(model, corpus):
    return model.fit(corpus, num_chains=1, num_sweeps=10)


MODELS = {
    "sent-lda-w": jt.SentLDA,
    "sent-lda-s": functools.partial(jt.SentLDA, "sentence", grouping="sentence"),
    "multicorpus-lda": functools.partial(jt.MulticorpusLDA, 2, grouping="sentence"),
    "dmr": functools.partial(jt.DMR, update="optimize"),
    "role-tagger": jt.RoleTagger,
}


def toy():
    """By enumeration, doubling a prior of Sent-LDA here moves a mean by over 0.1 deviations."""
    return jt.Corpus.from_sentences(
        [
            ["we we cells", "cells grow grow grow", "[1] [1] [1] [1]"],
            ["cells cells", "[1] grow grow grow", "cells grow"],
        ],
        sections=[["a", "b", "b"]] * 2,
        labels=[["own", None, None], None],
        domains=["x", "y"],
    )


_TOY = {"cue_words": {"own": ["we"], "past": ["CITATION"]}, "alpha": 3.0, "beta": 5.0}
TOY_MODELS = {
    "sent-lda-w": jt.SentLDA(grouping="section", **_TOY),
    "sent-lda-s": jt.SentLDA("sentence", grouping="section", **_TOY),
    "multicorpus-lda": jt.MulticorpusLDA(
        2, topic_alpha=1, topic_beta=0.8, grouping="global", **_TOY
    ),
    "dmr": jt.DMR(coefficient_scale=0.5, **_TOY),
    "role-tagger": jt.RoleTagger(cue_words=_TOY["cue_words"]),
}


def assert_alike(first, second):
    """Two samples of the toy's words agree on each token's word, and on which tokens match."""

    def events(words):
        words, (left, right) = np.asarray(words), np.triu_indices(len(words[0]), 1)
        each = (words[..., None] == np.arange(4)).reshape(len(words), -1)
        matches = words[:, left] == words[:, right]
        return np.c_[each, matches, matches.sum(1)]

    first, second = events(first), events(second)
    errors = np.sqrt(first.var(0) / len(first) + second.var(0) / len(second))
    # Over these 248 events, chance alone passes 4.7 errors less than once in a thousand.
    assert (abs(first.mean(0) - second.mean(0)) <= 4.7 * errors).all()
