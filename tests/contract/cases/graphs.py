import jaxtext as jt
from tests.contract.case import Case
from tests.contract.cases.topics import corpus


def labelled():
    return corpus().replace(labels=["fruit", "tools", None, ["fruit", "tools"], "<b>plums", None])


def graph_lda(**costs):
    return jt.GraphLDA(3, 7, graph=[("all", "fruit"), ("all", "tools")], **costs)


CASES = [
    Case("graph-lda", lambda: graph_lda(node_cost=0.0, edge_cost=0.0), labelled, {"engine": "jax"}),
    Case("graph-lda-numba", graph_lda, labelled, {"engine": "numba"}),
    Case("hlda", lambda: jt.HLDA(3, 7), corpus, {"engine": "jax"}),
    Case("hlda-numba", lambda: jt.HLDA(3, 7), corpus, {"engine": "numba"}),
    Case("hpam", lambda: jt.HPAM(2, num_subtopics=3), corpus, {"engine": "jax", "num_lanes": 4}),
]
