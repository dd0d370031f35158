"""The report's sections on effects, the words that groups prefer, keywords and coefficients."""

import pandas as pd

from jaxtext.exports.findings import findings
from jaxtext.models.core.base import Fit
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.report.page.comparisons import comparison_sections
from jaxtext.report.page.sample import sample_note, sample_of
from jaxtext.report.page.sections import Section, table_of
from jaxtext.report.page.values import clipped, percent, points

_NUM_WORDS = 8
_INTERVAL = ["estimate", "low", "high"]


def effect_sections(fit: Fit, formula: str | None) -> list[Section]:
    sample = sample_of(fit._topics) if isinstance(fit, TopicFit) else None
    if not (tables := findings(fit, formula, _NUM_WORDS, sample)):
        return []
    effects = _clearest_first(tables["effects"])
    about = (
        "How a topic's share of a document differs from the reference level, or for one unit "
        f"more, in percentage points (pts). Of {len(effects):,} differences, "
        f"{(effects['q_value'] < 0.1).sum():,} are clear, which means unlikely to be chance: "
        f"their q value is under 0.1. The clearest "
        f"come first. {tables['effects'].attrs['note']}"
    )
    if "group_words" in tables:
        about += _references(tables["group_words"], set(effects["term"]))
    shown, styles = (
        effects[["topic", "term", *_INTERVAL, "q_value", "doubt"]],
        dict.fromkeys(_INTERVAL, points),
    )
    table = table_of("effects", shown, styles, per_topic="Effects", estimate="estimate")
    sections = [
        Section("effects", about, table=table, terms=["term", "interval", "q value", "doubt"])
    ]
    assert isinstance(fit, TopicFit)
    sections += comparison_sections(fit, tables["effects"].attrs["formula"])
    if "group_words" in tables:
        order, note = effects["topic"].unique().tolist(), sample_note(fit._topics, "The words come")
        sections.append(_wording(tables["group_words"], order, note))
    return sections


def _clearest_first(table: pd.DataFrame) -> pd.DataFrame:
    """By widths from 0, since the terms' units differ."""
    clarity = (table["estimate"] / (table["high"] - table["low"])).abs()
    return table.loc[clarity.sort_values(ascending=False, kind="stable").index]


def _references(words: pd.DataFrame, terms: set[str]) -> str:
    """Name the level of each covariate that the others are compared with."""
    named = []
    for name, groups in words.groupby("covariate", sort=False)["group"]:
        if len(absent := [g for g in groups.unique() if f"{name}[{g}]" not in terms]) == 1:
            named.append(clipped(f"{name}[{absent[0]}]"))
    return f" The reference is {' and '.join(named)}." if named else ""


def _wording(words: pd.DataFrame, order: list[int], note: str) -> Section:
    groups = words.groupby(["topic", "covariate", "group"], sort=False, observed=True)["word"]
    table = groups.agg(" ".join).rename("words").reset_index().astype({"group": str})
    table = table.sort_values("topic", key=lambda topics: topics.map(order.index), kind="stable")
    about = (
        "The words that each group prefers when it writes about a topic. The topics that differ "
        "most clearly come first. If a group seldom takes up a topic, its words there mean little."
    )
    return Section("wording", about + note, table=table_of("wording", table, per_topic="Wording"))


def prior_sections(fit: TopicFit) -> list[Section]:
    tables = fit._prior_tables()
    tables = {
        key: t.reset_index().drop(columns="name", errors="ignore") for key, t in tables.items()
    }
    sections = []
    if "keywords" in tables:
        about = (
            "How each of the keywords that seeded a topic fared. One with no tokens did nothing."
        )
        table = table_of(
            "keywords", tables["keywords"], {"in_topic": percent}, per_topic="Keywords"
        )
        terms = ["in topic", "rank", "main topic"]
        sections.append(Section("keywords", about, fit._keyword_verdicts(), table, terms))
    if "coefficients" in tables:
        about = (
            "One unit of a term multiplies the topic's prior count by exp(estimate). Low and high "
            "bound a 90% interval, which trusts the model: to test a difference, see Effects."
        )
        table = table_of(
            "coefficients", _clearest_first(tables["coefficients"]), estimate="estimate"
        )
        sections.append(Section("coefficients", about, table=table, terms=["term", "interval"]))
    return sections
