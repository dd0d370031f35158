"""What speaks for and against each topic. That it recurs is not enough, as debris recurs best."""

import warnings

import numpy as np
import pandas as pd

from jaxtext.analysis.alignment import GOOD_OVERLAP
from jaxtext.analysis.blocks import each_column
from jaxtext.analysis.stability import compared
from jaxtext.evaluation.coherence import exclusivity, scored
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.ops.tables import best
from jaxtext.report.page.copies import Copies
from jaxtext.report.page.debris import Debris
from jaxtext.report.page.sample import sample_note, sample_of
from jaxtext.report.page.sections import Section, table_of
from jaxtext.report.page.values import counted, percent

_FEW_DOCUMENTS = 2, 10
_REPEATED_SHARE = 0.25
_NUM_COMPARED = 30
_DEBRIS, _FOUND = "Debris", "runs that found it"


def trust_table(fit: TopicFit, nearest: dict[int, int], copies: Copies) -> pd.DataFrame:
    """Measures and ``cautions`` for the topics that key ``nearest``, the most trusted first.

    Args:
        fit: The fit.
        nearest: For each topic on the page, the one most like it, or itself if there is no other.
        copies: Of the fit's corpus.
    """
    table = _measures(fit).loc[list(nearest)]
    lengths, cores, cautions = fit._topics.kept_tokens, [], []
    debris = Debris(fit.corpus)
    # A corpus with few documents for each topic cannot spread them widely.
    few = np.clip(np.count_nonzero(lengths) / len(fit.topic_word) / 4, *_FEW_DOCUMENTS)
    shares = each_column("Cautions", fit.doc_topic, table.index.to_numpy())
    for (topic, measures), tokens in zip(table.iterrows(), shares, strict=True):
        tokens *= lengths
        held = np.cumsum(np.sort(tokens)[::-1])
        cores.append(int(np.searchsorted(held, held[-1] / 2)) + 1)
        found = {
            _DEBRIS: debris.of(fit.topic_word[topic]),
            "Few documents": cores[-1] <= few
            and f"half of its tokens come from {counted(cores[-1], 'document')}",
            "Duplicates": _duplicates(tokens, copies),
            "Twin": _twin(fit, topic, nearest[topic]),
            "Low coherence": measures.get("coherence", 0) < 0
            and "its top words seldom appear together, so it may mix several subjects",
            "Unstable": _instability(fit, measures.get(_FOUND)),
        }
        cautions.append({kind: why for kind, why in found.items() if why})
    table = table.assign(**{"core documents": cores}, cautions=cautions)
    merits = [table[name].fillna(-1) for name in ("coherence", "stability") if name in table]
    faults = [len(found) for found in cautions], [_DEBRIS in found for found in cautions]
    return table.iloc[np.lexsort([*(-merit for merit in merits), *faults])]


def _measures(fit: TopicFit) -> pd.DataFrame:
    corpus, table = fit.corpus, pd.DataFrame({"exclusivity": exclusivity(fit).to_numpy()})
    # Counts have no word order, so there a window must be the whole document.
    is_counts = corpus.texts is None and corpus.tokenizer is None
    window = max(int(corpus.lengths.max()), 2) if is_counts else 10
    # After a split, an unused topic's top words may all be in the other part.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        coherence = scored(fit.top_words(), corpus, "npmi", window, sample_of(fit._topics))
    table.insert(0, "coherence", coherence.to_numpy())
    if (matches := compared(fit._topics)) is not None:
        table = table.join(matches.rename(columns={"chains": _FOUND}))
    return table


def _duplicates(tokens: np.ndarray, copies: Copies) -> str:
    repeats = copies.is_repeat.copy()
    for _, *rest in copies.groups(best(tokens, _NUM_COMPARED), _NUM_COMPARED):
        repeats[rest] = True
    share = tokens[repeats].sum() / max(tokens.sum(), 1e-300)
    why = f"{percent(share)} of its tokens come from documents that repeat another"
    return why if share >= _REPEATED_SHARE else ""


def _twin(fit: TopicFit, topic: int, other: int) -> str:
    overlap = np.minimum(fit.topic_word[topic], fit.topic_word[other]).sum()
    why = f"it shares {percent(overlap)} of its word probability with topic {other}"
    return why if other != topic and overlap >= GOOD_OVERLAP else ""


def _instability(fit: TopicFit, found: float | None) -> str:
    if found is None or 2 * found > fit.num_chains:
        return ""
    return f"only {found:.0f} of {fit.num_chains} repeat runs found it, so it may be an accident"


def trust_section(fit: TopicFit, table: pd.DataFrame) -> Section:
    doubted = sum(map(bool, table["cautions"]))
    about = f"Something speaks against {doubted:,} of {counted(len(table), 'topic')}"
    about += ", and those come first." if doubted else "."
    if _FOUND in table:
        everywhere = (table[_FOUND] == fit.num_chains).sum()
        about += (
            f" The analysis was run {fit.num_chains} times, and every run found "
            f"{counted(everywhere, 'topic')}. But a topic can recur and still "
            "mean nothing, so read its documents too."
        )
        about += " These runs shared part of their start, so they agree too easily." * bool(
            fit._start_caveat()
        )
    about += sample_note(fit._topics, "Coherence comes")
    shown = table.drop(columns="cautions").rename_axis("topic").reset_index()
    shown.insert(1, "against it", [", ".join(found).capitalize() for found in table["cautions"]])
    styles = dict.fromkeys(["coherence", "exclusivity", "stability", "overlap"], "{:z.2f}".format)
    terms = list(table)[:-1]
    return Section("trust", about, table=table_of("trust", shown[::-1], styles), terms=terms)
