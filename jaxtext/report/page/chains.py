"""The report's section on the chains: traces, diagnostics and what they say."""

import warnings

import numpy as np

from jaxtext.inference.diagnostics import MIN_DRAWS
from jaxtext.models.core.sampled import SampledFit
from jaxtext.report.page.sections import Section, table_of
from jaxtext.report.page.values import Json, rounded

MAX_CHAINS = 8
_MAX_POINTS = 300
_MAX_QUANTITIES = 12
_HEADINGS = {"r_hat": "R-hat", "ess_bulk": "bulk ESS", "ess_tail": "tail ESS"}


def warnings_of(fit: SampledFit) -> list[str]:
    """What a reader must know before any result. Each has its gist before a colon."""
    burn_in = fit.traces()["burn_in"]
    found = {
        "Stopped early: resume this run to finish its sweeps.": not fit.finished,
        "Too short to judge: run longer. The chains have too few draws after burn-in to show "
        "whether they have settled.": (~burn_in).sum() < MIN_DRAWS * fit.num_chains,
    }
    return [*filter(found.get, found), *filter(None, [fit._drift_verdict()])]


def chain_section(fit: SampledFit) -> Section:
    with warnings.catch_warnings(record=True, action="always") as caught:
        diagnostics = fit.diagnostics()
    verdicts = [str(w.message) for w in caught if issubclass(w.category, UserWarning)]
    about = (
        "Each line follows one chain, sweep by sweep, and should be level after the shaded "
        "burn-in. The first sweeps may lie off the scale."
    )
    shown = diagnostics.rename(columns=_HEADINGS).reset_index()
    return Section(
        "traces",
        about,
        # A reader of the page has the Trust section, and no fit to call.
        notices=[verdict.replace("fit.topics() gives", "Trust gives") for verdict in verdicts],
        table=table_of("diagnostics", shown, {"R-hat": "{:.2f}".format}),
        terms=["R-hat", "ESS", "sd", "burn-in"],
    )


def chain_charts(fit: SampledFit) -> Json:
    traces = fit.traces()
    burn_in = traces.index.get_level_values("sweep")[traces.pop("burn_in")].to_numpy()
    charts = []
    for name in traces.columns[: _MAX_QUANTITIES if len(traces) else 0]:
        table = traces[name].unstack("chain").iloc[:, :MAX_CHAINS]
        table = table.iloc[np.unique(np.linspace(0, len(table) - 1, _MAX_POINTS).astype(int))]
        lines = [rounded(table[chain], 8) for chain in table]
        charts.append({"name": name, "sweeps": table.index.tolist(), "lines": lines})
    return {
        "charts": charts,
        "burnIn": int(burn_in.max(initial=0)),
        "count": fit.num_chains,
        "best": fit.best_chain,
        "drift": fit._drift_verdict(),
    }
