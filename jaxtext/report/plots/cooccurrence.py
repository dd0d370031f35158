"""A plot of which topics occur together."""

from typing import TYPE_CHECKING

import numpy as np

from jaxtext.analysis.study import Column
from jaxtext.models.core.capabilities import needs
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.ops.tables import best
from jaxtext.report.plots.axes import axes_or_new
from jaxtext.report.plots.topics import topic_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_TOPICS = 40


def plot_cooccurrence(
    fit: TopicFit, ax: "Axes | None" = None, *, cluster: Column | bool = None
) -> "Axes":
    """The ratios of ``fit.cooccurrence`` for the 40 largest topics, with like ones side by side.

    A dot marks a pair whose q value is under 0.1.
    """
    from scipy.cluster.hierarchy import leaves_list, linkage

    table = needs(fit, TopicFit, "plot_cooccurrence", "topics").cooccurrence(cluster=cluster)
    logs, clear = np.zeros((2, len(fit.topic_word), len(fit.topic_word)))
    for pair in (table["topic"], table["other"]), (table["other"], table["topic"]):
        logs[pair], clear[pair] = np.log2(table["ratio"]), table["q_value"] < 0.1
    ids = best(fit.topic_share, _MAX_TOPICS)
    distances = (logs.max() - logs[np.ix_(ids, ids)])[np.triu_indices(len(ids), 1)]
    ids = ids[leaves_list(linkage(distances, "average", optimal_ordering=True))]
    ax, cells = axes_or_new(ax, (4.5 + len(ids) / 4, 1.5 + len(ids) / 4)), np.ix_(ids, ids)
    shown = np.where(np.eye(len(ids)), np.nan, logs[cells])
    image = ax.imshow(shown, "RdBu_r", vmin=-2, vmax=2)
    ax.plot(*np.nonzero(clear[cells]), "k.", markersize=3)
    ax.set_xticks(range(len(ids)), map(str, ids), fontsize="x-small")
    ax.set_yticks(range(len(ids)), topic_labels(fit, ids))
    scale = ax.figure.colorbar(image, ax=ax, label="Times as often as expected", shrink=0.8)
    scale.set_ticks(range(-2, 3), labels=["1/4", "1/2", "1", "2", "4"])
    ax.set_title("Topics that share documents; dots are clear")
    return ax
