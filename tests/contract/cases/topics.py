import numpy as np

import jaxtext as jt
from tests.contract.case import Case

TEXTS = [
    "apple pear plum apple pear grape",
    "hammer nail saw hammer drill",
    "",
    "apple saw plum nail grape drill",
    "pear plum grape <script>alert(1)</script>",
    "nail drill saw hammer nail",
]
AUTHORS = [["Ann"], ["Bo"], ["Bo"], ["Ann", "Bo"], ["Ann", "Cy", "Di"], ["Bo", "Cy"]]


def corpus():
    ids = ["a", "b", "c", "=SUM(A1)", "e", "f"]
    return jt.Corpus.from_texts(
        TEXTS, ids=ids, authors=AUTHORS, time=range(2001, 2007), min_count=1
    )


def informed():
    keywords = {"tools": ["Hammer", "nail"], "<script>": ["apple"]}
    return jt.LDA(3, keywords=keywords, prevalence="shop + year", learn_priors=True)


def with_covariates():
    return corpus().replace(
        covariates={"shop": ["fruit", "iron", "iron", "fruit", "fruit", "iron"]}
    )


def with_vectors():
    fruit, tools = ([text.count(word) for text in TEXTS] for word in ("p", "a"))
    return corpus().replace(embeddings=np.c_[fruit, tools, [1, 0, 0, 2, 1, 0]])


CASES = [
    Case(
        "lda-embeddings-numba", lambda: jt.LDA(3), with_vectors, {"engine": "numba", "num_lanes": 4}
    ),
    Case(
        "lda-embeddings-jax",
        lambda: jt.LDA(3, learn_priors=False),
        with_vectors,
        {"engine": "jax", "num_lanes": 4},
    ),
    Case(
        "lda-numba",
        lambda: jt.LDA(3, beta=0.01),
        corpus,
        {"engine": "numba", "num_lanes": 4},
    ),
    Case(
        "lda-jax", lambda: jt.LDA(3, learn_priors=False), corpus, {"engine": "jax", "num_lanes": 4}
    ),
    Case("lda-informed-numba", informed, with_covariates, {"engine": "numba", "num_lanes": 4}),
    Case("lda-informed-jax", informed, with_covariates, {"engine": "jax", "num_lanes": 4}),
    Case("lda-blocked", lambda: jt.LDA(3, learn_priors=False), corpus, {"kernel": "blocked"}),
    Case(
        "author-topic-numba", lambda: jt.AuthorTopic(3), corpus, {"engine": "numba", "num_lanes": 4}
    ),
    Case(
        "author-topic-jax",
        lambda: jt.AuthorTopic(3, learn_priors=True),
        corpus,
        {"engine": "jax", "num_lanes": 4},
    ),
    Case("author-model", jt.AuthorModel, corpus, {"num_lanes": 3}),
]
