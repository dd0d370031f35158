"""Imports run one way, and importing changes nothing in JAX."""

import ast
import importlib
import re
from pathlib import Path

import jax
import networkx as nx
import pytest

import jaxtext as jt
from jaxtext._catalogue import MODELS

PACKAGE = Path(jt.__file__).parent
FAMILIES = {"topics", "authors", "roles", "graphs", "classical"}
# A module may import from its own package and from those before it.
LAYERS = [
    *("_catalogue", "_checks", "_extras", "_resources", "_terminal", "_text", "_warnings"),
    *(
        "mapped",
        "storage",
        "corpus",
        "readers",
        "ops",
        "samplers",
        "inference",
        "analysis",
        "models",
    ),
    *("evaluation", "error_rates", "io", "exports", "sklearn", "selection", "report", "cli"),
]


def imports(layer):
    """Each file of a layer with each dotted name that it imports, inside functions too."""
    for path in [*PACKAGE.glob(f"{layer}.py"), *PACKAGE.glob(f"{layer}/**/*.py")]:
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{path} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                for alias in node.names:
                    yield path, (prefix + alias.name).split(".")


def test_every_module_has_a_layer():
    found = {path.relative_to(PACKAGE).parts[0] for path in PACKAGE.rglob("*.py")}
    assert {name.removesuffix(".py") for name in found} == {*LAYERS, "__init__"}


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_imports_run_one_way(layer):
    allowed = {*LAYERS[: LAYERS.index(layer) + 1], "__version__", "_unpickle"}
    own = [(file, name) for file, name in imports(layer) if name[0] == "jaxtext"]
    assert [(file, name) for file, name in own if not allowed.intersection(name[1:2])] == []


def test_the_corpus_and_storage_need_no_jax():
    used = {name[0] for layer in ("corpus", "readers", "storage") for _, name in imports(layer)}
    assert "numpy" in used
    assert not used & {"jax", "numba", "numpyro"}


def test_the_driver_knows_no_sampler_and_the_tools_no_model_class():
    samplers = {name[2] for _, name in imports("inference") if name[:2] == ["jaxtext", "samplers"]}
    assert samplers == {"kernel", "host_kernel"}
    classes = {f"{name}{suffix}" for name in MODELS.values() for suffix in ("", "Fit")}
    for layer in "evaluation", "exports", "report":
        assert [(file, name) for file, name in imports(layer) if name[-1] in classes] == []


@pytest.mark.parametrize(
    "layer", ["samplers", "analysis", "models", "evaluation", "exports", "report", "cli"]
)
def test_a_family_is_imported_only_by_itself(layer):
    for path in PACKAGE.glob(f"{layer}/**/*.py"):
        own = FAMILIES.intersection(path.relative_to(PACKAGE).parts[1:2])
        others = "|".join(FAMILIES - own)
        assert not re.findall(rf"jaxtext\.(?:models|samplers)\.(?:{others})\b", path.read_text()), (
            path
        )


def module_of(path):
    return ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)


def test_no_modules_import_each_other_even_in_functions_or_for_types():
    modules, graph = set(map(module_of, PACKAGE.rglob("*.py"))), nx.DiGraph()
    for path, name in (pair for layer in LAYERS for pair in imports(layer)):
        imported = modules & {".".join(name), ".".join(name[:-1])}
        graph.add_edges_from((module_of(path), module) for module in imported)
    assert len(graph.edges) > len(modules)
    assert [cycle for cycle in nx.strongly_connected_components(graph) if len(cycle) > 1] == []


@pytest.mark.parametrize("name", MODELS.values())
def test_no_fit_has_more_than_three_ancestors_of_ours(name):
    ancestors = getattr(jt, f"{name}Fit").__mro__[1:]
    assert 1 <= len([cls for cls in ancestors if cls.__module__.startswith("jaxtext")]) <= 3


def test_no_model_inherits_from_another():
    models = {getattr(jt, name) for name in MODELS.values()}
    assert [model for model in models if models.intersection(model.__mro__[1:])] == []


def test_importing_everything_changes_no_jax_setting():
    for name in jt.__all__:
        getattr(jt, name)
    importlib.import_module("jaxtext.cli.app")
    assert not jax.config.jax_enable_x64
    assert jax.config.jax_default_matmul_precision is None
    # A job on an accelerator may choose a cache of programs.
    setters = [p.name for p in PACKAGE.rglob("*.py") if "config.update" in p.read_text("utf-8")]
    assert setters == ["backend.py"]
