import pytest

import jaxtext as jt
from jaxtext.models.core import capabilities as can
from tests.report.saved import FOLDER, NAMES, every_model

GRAPHS = {"graph-lda", "hlda", "hpam"}
TOPICS = {"lda-numba", "author-topic-numba", *GRAPHS}
OFFERED_BY = {
    can.HasTopWords: NAMES,
    can.ScoresDocuments: TOPICS | {"author-model"},
    can.HasGraph: GRAPHS,
    can.HasAuthors: {"author-topic-numba", "author-model"},
    can.HasAuthorTopics: {"author-topic-numba"},
    can.HasClasses: {"naive-bayes"},
    can.HasComponents: {"lsa"},
    can.LabelsSentences: {"sent-lda-s", "sent-lda-w", "multicorpus-lda", "dmr", "role-tagger"},
}


@every_model
def test_each_fit_offers_what_it_should_and_computes_nothing_to_say_so(name):
    fit = jt.load(FOLDER / f"{name}.jaxtext")
    before = set(vars(fit))
    offered = {capability for capability in OFFERED_BY if can.offers(fit, capability)}
    assert offered == {capability for capability, names in OFFERED_BY.items() if name in names}
    assert set(vars(fit)) == before


@pytest.mark.parametrize("other", [jt.LDA(2), jt.LDAFit, None])
def test_only_a_fit_is_fitted(other):
    with pytest.raises(TypeError, match="f needs a fit, not"):
        can.needs(other, jt.Fit, "f")
