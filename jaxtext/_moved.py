"""Finding classes by their earlier modules, whose names users' pickles hold."""

import importlib
from functools import partial
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

MOVED = {
    "jaxtext.error_rates.learning_curve": "jaxtext.error_rates.text.learning_curve",
    "jaxtext.error_rates.planning": "jaxtext.error_rates.text.planning",
    "jaxtext.error_rates.predictive": "jaxtext.error_rates.text.predictive",
    "jaxtext.error_rates.validation": "jaxtext.error_rates.text.validation",
    "jaxtext.models.dmr": "jaxtext.models.roles.dmr",
    "jaxtext.models.fixed_topics": "jaxtext.models.core.fixed_topics",
    "jaxtext.models.lda": "jaxtext.models.topics.lda",
    "jaxtext.models.lsa": "jaxtext.models.classical.lsa",
    "jaxtext.models.multicorpus_lda": "jaxtext.models.roles.multicorpus_lda",
    "jaxtext.models.naive_bayes": "jaxtext.models.classical.naive_bayes",
    "jaxtext.models.role_tagger": "jaxtext.models.roles.role_tagger",
    "jaxtext.models.sent_lda": "jaxtext.models.roles.sent_lda",
    "jaxtext.models.tagger": "jaxtext.models.roles.tagger",
    "jaxtext.models.tagger.scorer": "jaxtext.models.roles.tagger.scorer",
    "jaxtext.samplers.bylines": "jaxtext.corpus.bylines",
}


class MovedModules(MetaPathFinder, Loader):
    """A finder and loader of modules that pass every look-up on."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = partial(
            getattr, importlib.import_module(MOVED[module.__name__])
        )
