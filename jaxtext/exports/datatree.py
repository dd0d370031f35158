"""A fit as an xarray DataTree, laid out as ArviZ expects."""

from collections.abc import Collection
from contextlib import suppress
from importlib import metadata
from typing import TYPE_CHECKING

import numpy as np

from jaxtext import __version__
from jaxtext._extras import require
from jaxtext._warnings import warn
from jaxtext.models.core import capabilities as can
from jaxtext.models.core.base import Fit
from jaxtext.models.core.capabilities import needs, offers
from jaxtext.models.core.sampled import SampledFit
from jaxtext.models.core.topic_fit import TopicFit

if TYPE_CHECKING:
    from xarray import Dataset, DataTree


def to_datatree(fit: Fit) -> "DataTree":
    """The fit as an ``xarray.DataTree`` that ArviZ reads. Needs the "export" extra.

    ``posterior`` holds the label-free traces by chain and draw, ``warmup_posterior`` their
    burn-in, and ``sample_stats`` the log joint as ``lp``. ``estimates`` holds the fit's matrices,
    such as ``topic_word``, with named axes. A model without chains has only that group.

    ArviZ before 1.0, the newest for Python 3.11, needs ``az.from_datatree(tree)`` first. If that is
    what is installed, a warning says so.
    """
    needs(fit, Fit, "to_datatree")
    xarray = require("xarray", "export")
    with suppress(metadata.PackageNotFoundError):
        if (version := metadata.version("arviz")).startswith("0."):
            warn(
                f"ArviZ {version} does not read a DataTree itself: pass it az.from_datatree(tree), "
                "or install ArviZ 1, which needs Python 3.12."
            )
    groups = _draws(fit) if isinstance(fit, SampledFit) else {}
    groups["estimates"] = _estimates(fit)
    about = {
        "inference_library": "jaxtext",
        "inference_library_version": __version__,
        "model": type(fit.model).__name__,
    }
    return xarray.DataTree.from_dict({name: g.assign_attrs(about) for name, g in groups.items()})


def _draws(fit: SampledFit) -> dict[str, "Dataset"]:
    import xarray

    traces, groups = fit.traces(), {}
    burn_in = traces.pop("burn_in")
    for name, rows in ("posterior", traces[~burn_in]), ("warmup_posterior", traces[burn_in]):
        if len(rows):
            draws = xarray.Dataset.from_dataframe(rows.set_axis(rows.index.remove_unused_levels()))
            numbered = draws.assign_coords(draw=("sweep", np.arange(draws.sizes["sweep"])))
            groups[name] = numbered.swap_dims(sweep="draw")
    if "posterior" in groups:
        groups["sample_stats"] = groups["posterior"][["log_joint"]].rename(log_joint="lp")
    return groups


def _estimates(fit: Fit) -> "Dataset":
    import xarray

    arrays: dict[str, tuple[tuple[str, ...], np.ndarray]] = {}
    names: dict[str, Collection[object]] = {"word": fit.corpus._included.vocabulary}
    names["document"] = fit.corpus.ids
    if isinstance(fit, TopicFit):
        arrays["topic_word"] = ("topic", "word"), fit.topic_word
        arrays["doc_topic"] = ("document", "topic"), fit.doc_topic
        arrays["topic_share"] = ("topic",), fit.topic_share
        names["topic"] = fit._topics.names.index
    if offers(fit, can.HasAuthorTopics):
        arrays["author_topic"] = ("author", "topic"), fit.author_topic
        names["author"] = fit.authors
    if offers(fit, can.LabelsSentences):
        arrays["label_word"] = ("label", "word"), fit.label_word
        names["label"] = fit.labels
    if offers(fit, can.HasClasses):
        arrays["class_word"] = ("class", "word"), fit.class_word
        arrays["class_prior"] = ("class",), fit.class_prior
        names["class"] = fit.classes
    if offers(fit, can.HasComponents):
        arrays["components"] = ("component", "word"), fit.components
        arrays["singular_values"] = ("component",), fit.singular_values
        arrays["doc_vectors"] = ("document", "component"), fit.doc_vectors
    estimates = xarray.Dataset(arrays)
    axes = {axis: names.get(str(axis), range(size)) for axis, size in estimates.sizes.items()}
    return estimates.assign_coords({axis: _coordinates(list(axes[axis])) for axis in axes})


def _coordinates(values: list[object]) -> np.ndarray:
    # netCDF cannot store names that mix numbers with text.
    if all(isinstance(value, int | float | np.number) for value in values):
        return np.array(values)
    return np.array([str(value) for value in values], dtype=object)
