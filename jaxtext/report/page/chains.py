"""The report's section on the chains: traces, diagnostics and what they say."""

import warnings

import numpy as np

from jaxtext.models.core.capabilities import HasChains
from jaxtext.report.page.values import Json, rounded

MAX_CHAINS = 8
_MAX_POINTS = 300
_MAX_QUANTITIES = 12


def chain_section(fit: HasChains) -> Json:
    with warnings.catch_warnings(record=True, action="always") as caught:
        diagnostics = fit.diagnostics()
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
        "finished": fit.finished,
        "caveat": fit._start_caveat(),
        "drift": fit._drift_verdict(),
        "verdicts": [str(w.message) for w in caught if issubclass(w.category, UserWarning)],
        "diagnostics": [
            [name, *rounded(row, 6)] for name, row in diagnostics[:_MAX_QUANTITIES].iterrows()
        ],
    }
