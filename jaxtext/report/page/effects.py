"""The report's sections on effects, and on the words that groups prefer."""

import pandas as pd

from jaxtext.exports.findings import findings
from jaxtext.models.core import capabilities as can
from jaxtext.report.page.tables import table_section
from jaxtext.report.page.values import Json, best, clipped
from jaxtext.report.page.words import word_label

_MAX_ROWS = 60
_NUM_TOPICS_WITH_WORDS = 5
_NUM_WORDS = 8


def effect_sections(fit: can.Fitted, formula: str | None) -> list[Json]:
    tables = findings(fit, formula, _NUM_WORDS)
    if not tables or not can.offers(fit, can.HasTopics):
        return []
    names = can.topic_names(fit).given

    def title(topic: int) -> str:
        words = word_label(fit.corpus.vocabulary, best(fit.topic_word[topic], 4))
        return clipped(f"{topic}: {names[topic] or words}", 80)

    table = tables["effects"]
    # By widths from 0, since the terms' units differ.
    clarity = (table["estimate"] / (table["high"] - table["low"])).abs()
    table = table.loc[clarity.sort_values(ascending=False).index]
    clear = table[(table["low"] > 0) | (table["high"] < 0)]
    shown = table.set_axis(pd.Index(map(title, table["topic"]), name="topic"))
    about = (
        "How a topic's share of a document differs from the reference level, or for one unit "
        f"more: 0.05 is five percentage points. Of {len(table):,} intervals at 90%, {len(clear):,} "
        "exclude 0, as up to one in ten would by chance. The clearest come first."
    )
    columns = ["term", "estimate", "low", "high", "doubt"]
    sections = [table_section("effects", about, shown[columns], _MAX_ROWS)]
    if "group_words" in tables:
        words = tables["group_words"]
        rows = [
            (title(topic), f"{name}: {group}", " ".join(part["word"]))
            for topic in table["topic"].unique()[:_NUM_TOPICS_WITH_WORDS]
            for (name, group), part in words[words["topic"] == topic].groupby(
                ["covariate", "group"], sort=False, observed=True
            )
        ]
        groups = pd.DataFrame(rows, columns=["topic", "group", "words"]).set_index("topic")
        about = "The words that each group prefers, within the topics that differ most clearly."
        sections.append(table_section("wording", about, groups, _MAX_ROWS))
    return sections
