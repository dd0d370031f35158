"""Every model's default sampler on the device at hand, against enumeration and NUTS."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

import jaxtext as jt
from jaxtext.inference.jitted import JittedChains
from jaxtext.inference.plans import Options
from jaxtext.ops.cpu.compiler import compiled
from jaxtext.ops.cuda import checks, draws
from jaxtext.samplers.sweep.cuda import fused
from tests.models.roles import articles
from tests.oracles import chi_square_p_value
from tests.samplers.toys import CORPUS, LEVEL, lda_posterior, with_features

MODELS = {
    "LDA": jt.LDA(2, alpha=0.8, beta=0.7, learn_priors=True),
    "LDA with keywords and covariates": jt.LDA(
        2,
        alpha=2,
        beta=0.7,
        learn_priors=True,
        keywords={"x": ["a"]},
        keyword_strength=20,
        prevalence="year",
    ),
    "LDA with embeddings": jt.LDA(2, alpha=1.5, beta=0.7, learn_priors=True),
    "AuthorTopic": jt.AuthorTopic(2, alpha=0.8, beta=0.7),
    "AuthorModel": jt.AuthorModel(beta=0.7),
    **articles.TOY_MODELS,
    "GraphLDA": jt.GraphLDA(3, 2, graph=[("root", "x"), ("x", "p")], alpha=1.5, tau_prior=(2, 3)),
    "HLDA": jt.HLDA(3, 4, alpha=0.8, beta=0.6, gamma=0.3),
    "HPAM": jt.HPAM(2, alpha=1.5, beta=0.6),
}
CHECKS = "first use", "enumeration", *MODELS


def toy_corpus(model: object) -> jt.Corpus:
    if hasattr(model, "cue_words"):
        return articles.toy()
    documents, authors = [list("aaab"), list("aab"), list("ccbc")], ["A", "A; B", "B; C; A"]
    corpus = jt.Corpus.from_tokens(documents, None, authors, ["p", None, None], time=[1, 2, 3])
    # Features of full length would part the posterior into modes that NUTS cannot cross.
    features = [[0.3, 0.1], [0.2, 0.2], [-0.3, 0.0]]
    return with_features(corpus, features) if model is MODELS["LDA with embeddings"] else corpus


def _first_use() -> tuple[bool, str]:
    if not checks.supported():
        return True, "no CUDA kernel is used here"
    kernels = [(size, False) for size in (2, 20, 100, 500, 1024, 2048)] + [(65, True)]
    failed = [size for size, word_prior in kernels if not fused.usable(size, word_prior)]
    if failed or not draws.usable():
        return False, f"the sweep fails at K = {failed}" if failed else "the draws fail"
    return True, "float64 agrees with each draw, for K from 2 to 2,048"


def _enumeration() -> tuple[bool, str]:
    model, schedule = jt.LDA(2, alpha=0.6, beta=0.3), {"num_sweeps": 40, "thin": 100}
    run = model.fit(CORPUS, num_chains=20_000, num_lanes=3, start="random", **schedule)._run
    p_value = chi_square_p_value(run.state["assignments"], *lda_posterior(CORPUS, [0.6] * 2, 0.3))
    return p_value > LEVEL, f"LDA, {run.plan['method']}: p = {p_value:.2g}"


@compiled()
def _take_away(docs, words, topics, by_doc, by_word) -> None:
    for token in range(len(words)):
        by_doc[docs[token], topics[token]] -= 1
        by_word[words[token], topics[token]] -= 1


def wrong_counts(corpus: jt.Corpus, engine: JittedChains) -> int:
    """The cells of all chains' running counts that differ from a recount of their assignments.

    A race between warps would lose or double an update, and only a large corpus gives it a chance.
    """
    assignments, docs = engine.draws()["assignments"], corpus.docs
    counts, blocks = engine._states.counts, np.asarray(engine._place.data.layout.word_blocks)

    def wrong(chain: int) -> int:
        by_doc, by_word, by_block = (np.array(table[chain]) for table in counts[1:])
        np.subtract.at(by_block, blocks, by_word)
        _take_away(docs, corpus.words, assignments[chain], by_doc, by_word)
        return sum(map(np.count_nonzero, (by_doc, by_word, by_block)))

    with ThreadPoolExecutor(8) as pool:
        return sum(pool.map(wrong, range(len(assignments))))


def check(name: str) -> dict[str, str]:
    """A row of the table, for one of ``CHECKS``."""
    if name in MODELS:
        model, corpus = MODELS[name], toy_corpus(MODELS[name])
        chains = 256 if name in ("GraphLDA", "HLDA") else 512
        found = jt.check_against_nuts(model, corpus, num_chains=chains, num_nuts_draws=3000)
        kernel = getattr(model._plan(corpus, Options(chains)), "method", "its only kernel")
        passed = found.passed
        detail = f"{kernel}: z = {found.max_z:.1f} from NUTS, limit {found.threshold:.1f}"
        detail = found.inconclusive or detail
    else:
        passed, detail = _first_use() if name == "first use" else _enumeration()
    return {"Check": name, "Result": "passed" if passed else "FAILED", "Detail": detail}
