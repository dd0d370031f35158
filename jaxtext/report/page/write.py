"""One self-contained HTML page for any fit."""

import base64
import hashlib
import json

import jinja2

from jaxtext import __version__, storage
from jaxtext.models.core import capabilities as can
from jaxtext.models.core.capabilities import Fitted, needs, offers
from jaxtext.report.page.authors import author_section
from jaxtext.report.page.chains import chain_section
from jaxtext.report.page.classes import class_section, component_section
from jaxtext.report.page.effects import effect_sections
from jaxtext.report.page.graph import graph_section
from jaxtext.report.page.roles import role_sections
from jaxtext.report.page.tables import table_section
from jaxtext.report.page.topics import topic_section
from jaxtext.report.page.values import Json, asset, clipped
from jaxtext.storage import PathLike

_SCRIPTS = "dom.js", "charts.js", "explorer.js", "page.js"
_MAX_OVERVIEW_ROWS = 200
_MAX_PRIOR_ROWS = 1000
_ABOUT = {
    "keywords": "For each keyword, the share of its tokens that its topic holds, its rank among "
    "that topic's words, and the topic that holds the most. One with no tokens had no effect.",
    "coefficients": "One unit of a term multiplies the topic's prior count by exp(estimate). Low "
    "and high bound a 90% interval.",
}


def write_report(
    fit: Fitted, path: PathLike, *, effects: str | None = None, overwrite: bool = False
) -> None:
    """Write one HTML page that shows a fit, and that opens offline in any browser.

    The page quotes passages of the training documents, so share it only where they may go.

    Args:
        fit: Fitted model's fit.
        path: Where to write. The file appears whole or not at all.
        effects: The formula of ``fit.effects``; by default its own, if the corpus has covariates.
        overwrite: Whether an existing file may be replaced.
    """
    needs(fit, Fitted, "write_report")
    storage.check_writable(path, overwrite)
    page = _render(fit, effects)
    with storage.replacing(path, overwrite) as file:
        file.write(page.encode(errors="replace"))


def _sections(fit: Fitted) -> list[Json]:
    return [
        *([topic_section(fit)] if offers(fit, can.HasTopics) else []),
        *([author_section(fit)] if offers(fit, can.HasAuthors) else []),
        *([class_section(fit)] if offers(fit, can.HasClasses) else []),
        *([component_section(fit)] if offers(fit, can.HasComponents) else []),
        *(role_sections(fit) if offers(fit, can.LabelsSentences) else []),
    ]


def _prior_sections(fit: Fitted) -> list[Json]:
    if not offers(fit, can.HasPriorTables):
        return []
    sections = []
    for name, table in fit._prior_tables().items():
        notices = fit._keyword_verdicts() if name == "keywords" else []
        sections.append(table_section(name, _ABOUT[name], table, _MAX_PRIOR_ROWS, notices))
    return sections


def _facts(fit: Fitted) -> list[tuple[str, int]]:
    corpus = fit.corpus
    facts = [("document", len(corpus)), ("token", corpus.num_tokens), ("word", corpus.num_words)]
    if corpus.sentences is not None:
        facts.insert(1, ("sentence", len(corpus.sentences.offsets) - 1))
    if offers(fit, can.HasChains):
        facts += [("chain", fit.num_chains), ("sweep", fit.num_sweeps)]
    return facts


def _render(fit: Fitted, effects: str | None) -> str:
    script = "\n".join(map(asset, _SCRIPTS))
    sections = _sections(fit)
    data = {
        "sections": sections,
        "graph": graph_section(fit) if offers(fit, can.HasGraph) else None,
        "chains": chain_section(fit) if offers(fit, can.HasChains) else None,
    }
    text = json.dumps(data, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
    template = jinja2.Template(asset("page.html"), autoescape=True)
    return template.render(
        model=type(fit.model).__name__,
        facts=_facts(fit),
        settings={name: clipped(value, 200) for name, value in fit.model.get_params().items()},
        tables=effect_sections(fit, effects) + _prior_sections(fit),
        overview=None if sections else fit._overview().head(_MAX_OVERVIEW_ROWS).to_html(border=0),
        version=__version__,
        style=asset("page.css"),
        # Without "<", no text in the data can end its script element.
        data=text.replace("<", "\\u003c"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
