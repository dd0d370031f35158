"""Bayesian text models in JAX.

Only the names listed here are public. Each is imported on first use, so that reading a file or
asking the command line for help does not start JAX.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from jaxtext.corpus.corpus import Corpus
    from jaxtext.corpus.read import read_corpus
    from jaxtext.corpus.sentences.read import read_sentences
    from jaxtext.error_rates.bayes import bayes_error, divergences
    from jaxtext.error_rates.text.planning import plan_labels
    from jaxtext.error_rates.text.predictive import predictive_check
    from jaxtext.error_rates.trained import (
        average_error,
        bayesian_classifier_error,
        posterior_error,
    )
    from jaxtext.evaluation.annotators import annotator_agreement
    from jaxtext.evaluation.coherence import coherence, exclusivity
    from jaxtext.evaluation.grid import grid
    from jaxtext.evaluation.labels import interpolated_precision, label_scores
    from jaxtext.evaluation.nuts import check_against_nuts
    from jaxtext.evaluation.perplexity import perplexity
    from jaxtext.exports.datatree import to_datatree
    from jaxtext.exports.folder import write_tables
    from jaxtext.exports.pyldavis import to_pyldavis
    from jaxtext.inference.diagnostics import ConvergenceWarning
    from jaxtext.io import load
    from jaxtext.models.authors.author_model import AuthorModel
    from jaxtext.models.authors.author_topic import AuthorTopic
    from jaxtext.models.classical.lsa import LSA
    from jaxtext.models.classical.naive_bayes import NaiveBayes
    from jaxtext.models.graphs.graph_lda import GraphLDA
    from jaxtext.models.graphs.hlda import HLDA
    from jaxtext.models.graphs.hpam import HPAM
    from jaxtext.models.roles.dmr import DMR
    from jaxtext.models.roles.multicorpus_lda import MulticorpusLDA
    from jaxtext.models.roles.role_tagger import RoleTagger
    from jaxtext.models.roles.sent_lda import SentLDA
    from jaxtext.models.topics.lda import LDA
    from jaxtext.ops.dirichlet import (
        dcm_log_probability,
        dirichlet_log_density,
        fit_dcm,
        fit_dirichlet,
    )
    from jaxtext.report.article import write_article
    from jaxtext.report.page.write import write_report
    from jaxtext.report.plots.errors import (
        plot_error_by_length,
        plot_learning_curve,
        plot_predictive_check,
    )
    from jaxtext.report.plots.graph import plot_graph
    from jaxtext.report.plots.grid import plot_grid
    from jaxtext.report.plots.topics import (
        plot_stability,
        plot_topic_map,
        plot_topics,
        plot_traces,
        plot_trends,
        plot_words,
    )

__version__ = "0.1.0"

_EXPORTS = {
    "corpus.corpus": ["Corpus"],
    "corpus.read": ["read_corpus"],
    "corpus.sentences.read": ["read_sentences"],
    "error_rates.bayes": ["bayes_error", "divergences"],
    "error_rates.text.planning": ["plan_labels"],
    "error_rates.text.predictive": ["predictive_check"],
    "error_rates.trained": ["average_error", "bayesian_classifier_error", "posterior_error"],
    "evaluation.annotators": ["annotator_agreement"],
    "evaluation.coherence": ["coherence", "exclusivity"],
    "evaluation.grid": ["grid"],
    "evaluation.labels": ["interpolated_precision", "label_scores"],
    "evaluation.nuts": ["check_against_nuts"],
    "evaluation.perplexity": ["perplexity"],
    "exports.datatree": ["to_datatree"],
    "exports.folder": ["write_tables"],
    "exports.pyldavis": ["to_pyldavis"],
    "inference.diagnostics": ["ConvergenceWarning"],
    "io": ["load"],
    "models.authors.author_model": ["AuthorModel"],
    "models.authors.author_topic": ["AuthorTopic"],
    "models.roles.dmr": ["DMR"],
    "models.graphs.graph_lda": ["GraphLDA"],
    "models.graphs.hlda": ["HLDA"],
    "models.graphs.hpam": ["HPAM"],
    "models.topics.lda": ["LDA"],
    "models.classical.lsa": ["LSA"],
    "models.roles.multicorpus_lda": ["MulticorpusLDA"],
    "models.classical.naive_bayes": ["NaiveBayes"],
    "models.roles.role_tagger": ["RoleTagger"],
    "models.roles.sent_lda": ["SentLDA"],
    "ops.dirichlet": ["dcm_log_probability", "dirichlet_log_density", "fit_dcm", "fit_dirichlet"],
    "report.article": ["write_article"],
    "report.plots.errors": ["plot_error_by_length", "plot_learning_curve", "plot_predictive_check"],
    "report.plots.graph": ["plot_graph"],
    "report.plots.grid": ["plot_grid"],
    "report.page.write": ["write_report"],
    "report.plots.topics": [
        "plot_stability",
        "plot_topic_map",
        "plot_topics",
        "plot_traces",
        "plot_trends",
        "plot_words",
    ],
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'jaxtext' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jaxtext.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return list(__all__)
