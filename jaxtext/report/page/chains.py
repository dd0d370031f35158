"""The report's section on the chains: traces, diagnostics and what they say."""

import warnings

import numpy as np

from jaxtext.inference.diagnostics import MIN_DRAWS, ConvergenceWarning
from jaxtext.models.core.sampled import SampledFit
from jaxtext.report.page.sections import Section, table_of
from jaxtext.report.page.values import Json, rounded

MAX_CHAINS = 8
_MAX_POINTS = 300
_MAX_QUANTITIES = 12
_HEADINGS = {"r_hat": "R-hat", "ess_bulk": "bulk ESS", "ess_tail": "tail ESS"}
_DIFFER = (
    "The repeat runs settled on somewhat different answers, as is usual on real text. Rely on the "
    "results that they share."
)
_WANDERS = "The analysis ran once, and its answer wandered. Repeat it to see which results recur."


def warnings_of(fit: SampledFit) -> list[str]:
    """What a reader must know before any result. Each has its gist before a colon."""
    burn_in = fit.traces()["burn_in"]
    found = {
        (
            "Stopped early: these results are not final. Resume the run to finish it."
        ): not fit.finished,
        "Too short to judge: the analysis stopped too soon to show whether its results had "
        "settled. Run it for longer.": (~burn_in).sum() < MIN_DRAWS * fit.num_chains,
        "Not settled: the results were still changing when the analysis stopped. Run it for "
        f"{2 * fit.num_sweeps:,} sweeps or more.": bool(fit._drift_verdict()),
    }
    return list(filter(found.get, found))


def chain_section(fit: SampledFit) -> Section:
    with warnings.catch_warnings(record=True, action="always") as caught:
        diagnostics = fit.diagnostics()
    verdicts = warnings_of(fit)
    if not verdicts and any(issubclass(own.category, ConvergenceWarning) for own in caught):
        verdicts = [_DIFFER if fit.num_chains > 1 else _WANDERS]
    about = (
        "The analysis improves its answer in many passes, called sweeps, and is repeated from "
        "other starts in runs called chains. Each line follows one run, and should be level after "
        "the shaded part. The first sweeps may lie off the scale."
    )
    shown = diagnostics.rename(columns=_HEADINGS).reset_index()
    return Section(
        "traces",
        about,
        notices=verdicts,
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
    }
