import jaxtext as jt
from tests.contract.case import Case
from tests.contract.cases.topics import corpus


def labelled():
    return corpus().replace(labels=["fruit", "tools", "tools", ["fruit", "tools"], "fruit", "=1+1"])


def partly_labelled():
    return corpus().replace(labels=["fruit", "tools", None, ["fruit", "tools"], None, None])


CASES = [
    Case("naive-bayes-sampled", lambda: jt.NaiveBayes(unlabelled="use"), partly_labelled, {}),
    Case("naive-bayes", lambda: jt.NaiveBayes(0.5, rule="bayesian"), labelled, {}),
    Case("lsa", lambda: jt.LSA(3, weighting="log-entropy"), corpus, {}),
]
