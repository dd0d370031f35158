"""Each sentence model, as users call it, against NUTS on its NumPyro program."""

import pytest

import jaxtext as jt

pytestmark = pytest.mark.filterwarnings("ignore::jaxtext.ConvergenceWarning")

SETTINGS = {"cue_words": {"own": ["we"], "past": ["CITATION"]}, "alpha": 4.0, "beta": 6.0}
MODELS = {
    "sent-lda-w": jt.SentLDA(grouping="section", **SETTINGS),
    "sent-lda-s": jt.SentLDA("sentence", grouping="section", **SETTINGS),
    "multicorpus-lda": jt.MulticorpusLDA(
        2, topic_alpha=1, topic_beta=0.8, grouping="global", **SETTINGS
    ),
    "dmr": jt.DMR(coefficient_scale=0.5, **SETTINGS),
    "role-tagger": jt.RoleTagger(cue_words=SETTINGS["cue_words"]),
}


@pytest.mark.parametrize("name", MODELS)
def test_the_sampler_agrees_with_nuts(name):
    corpus = jt.Corpus.from_sentences(
        [["we we cells", "cells grow [1]"], ["we grow", "grow grow [2]", "cells"]],
        sections=[["a", "b"], ["a", "b", "b"]],
        labels=[["own", None], None],
        domains=["x", "y"],
    )
    check = jt.check_against_nuts(MODELS[name], corpus, num_sweeps=120, num_nuts_draws=500)
    assert check.passed, check.table
