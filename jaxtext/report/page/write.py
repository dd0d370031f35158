"""One self-contained HTML page for any fit."""

import base64
import hashlib
import json
import logging

import pandas as pd

from jaxtext import __version__, storage
from jaxtext._catalogue import QUOTATIONS
from jaxtext._checks import check_choice
from jaxtext._terminal import busy_bar
from jaxtext._warnings import each_warning_once
from jaxtext.exports.methods import parts
from jaxtext.models.core import capabilities as can
from jaxtext.models.core.base import Fit
from jaxtext.models.core.capabilities import needs, offers
from jaxtext.models.core.sampled import SampledFit
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.report.page.authors import author_section
from jaxtext.report.page.chains import chain_charts, chain_section, warnings_of
from jaxtext.report.page.classes import class_section, component_section
from jaxtext.report.page.effects import effect_sections, prior_sections
from jaxtext.report.page.glossary import MEANINGS
from jaxtext.report.page.quotations import unquoted, with_masks
from jaxtext.report.page.roles import role_sections
from jaxtext.report.page.sections import Section, table_of
from jaxtext.report.page.topics import topic_sections
from jaxtext.report.page.values import TEMPLATES, asset
from jaxtext.storage import PathLike

_STYLES = "page", "explorer", "drawings"


@each_warning_once()
def write_report(
    fit: Fit,
    path: PathLike,
    *,
    effects: str | None = None,
    quotations: str = "masked",
    overwrite: bool = False,
    progress: bool | None = None,
) -> None:
    """Write one HTML page that shows a fit, and that opens offline in any browser.

    By default the page quotes passages of the training documents, so share it only where
    they may go. Masking hides e-mail addresses and runs of seven or more digits, but not names.

    Args:
        fit: Any model's fit.
        path: Where to write. The file appears whole or not at all.
        effects: The formula of ``fit.effects``; by default its own, if the corpus has covariates.
        quotations: "masked" hides e-mail addresses and phone numbers in them, "verbatim" does not,
            and "none" quotes nothing.
        overwrite: Whether an existing file may be replaced.
        progress: Whether to show the time left; by default, only on a terminal.
    """
    corpus = needs(fit, Fit, "write_report").corpus._included
    check_choice("quotations", quotations, QUOTATIONS)
    storage.check_writable(path, overwrite)
    with busy_bar("Report", progress):
        fit = fit._respelled(corpus if quotations == "verbatim" else with_masks(corpus))
        sections = _sections(fit, effects)
        page = _render(fit, unquoted(sections) if quotations == "none" else sections)
    with storage.replacing(path, overwrite) as file:
        file.write(page.encode(errors="replace"))
    if quotations != "none":
        advice = 'share it only where they may go, or pass quotations="none"'
        logging.getLogger("jaxtext").warning("%s quotes the documents: %s.", path, advice)


def _sections(fit: Fit, effects: str | None) -> list[Section]:
    results = [
        *(topic_sections(fit) if isinstance(fit, TopicFit) else []),
        *([author_section(fit)] if offers(fit, can.HasAuthors) else []),
        *([class_section(fit)] if offers(fit, can.HasClasses) else []),
        *([component_section(fit)] if offers(fit, can.HasComponents) else []),
        *(role_sections(fit) if offers(fit, can.LabelsSentences) else []),
    ]
    results.sort(key=lambda section: section.explorer is None and section.key != "graph")
    if not results:
        table = table_of("overview", fit._overview().reset_index())
        results = [Section("overview", "What the model found.", table=table)]
    given = fit.model.get_params().items()
    settings = [(name, "not given" if value is None else str(value)) for name, value in given]
    table = table_of("settings", pd.DataFrame(settings, columns=["setting", "value"]))
    return [
        *results,
        *effect_sections(fit, effects),
        *(prior_sections(fit) if isinstance(fit, TopicFit) else []),
        *([chain_section(fit)] if isinstance(fit, SampledFit) else []),
        Section("methods", "What was done, in words for a paper.", data=parts(fit)),
        Section("settings", "The model's own settings.", table=table),
    ]


def _facts(fit: Fit) -> list[tuple[str, int]]:
    corpus = fit.corpus
    facts = [("document", len(corpus)), ("token", corpus.num_tokens), ("word", corpus.num_words)]
    if corpus.sentences is not None:
        facts.insert(1, ("sentence", len(corpus.sentences.offsets) - 1))
    if isinstance(fit, SampledFit):
        facts += [("chain", fit.num_chains), ("sweep", fit.num_sweeps)]
    return facts


def _digest(text: str) -> str:
    return base64.b64encode(hashlib.sha256(text.encode(errors="replace")).digest()).decode()


def _render(fit: Fit, sections: list[Section]) -> str:
    data = {
        "sections": [{"key": one.key} | one.explorer for one in sections if one.explorer],
        **{one.key: one.data for one in sections if one.data},
        "chains": chain_charts(fit) if isinstance(fit, SampledFit) else None,
        "meanings": MEANINGS,
    }
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    # The scripts only define things, so their order does not matter.
    script = "\n".join(
        ['"use strict";', *map(asset, TEMPLATES.list_templates(["js"])), "layOut();"]
    )
    return TEMPLATES.get_template("page.html").render(
        model=type(fit.model).__name__,
        facts=_facts(fit),
        warnings=warnings_of(fit) if isinstance(fit, SampledFit) else [],
        sections=sections,
        meanings=MEANINGS,
        version=__version__,
        style="\n".join(asset(f"styles/{name}.css") for name in _STYLES),
        # Without "<", no text in the data can end its script element.
        data=text.replace("<", "\\u003c"),
        data_hash=_digest(text),
        script=script,
        script_hash=_digest(script),
    )
