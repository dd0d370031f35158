"""The fused kernel's own source, run on a CPU, beside the other kernels on 100,000 tokens of KOS.

A default fit is scored as a user would score it. For the others, which have a random start and
fixed priors, a cell is the mean held-out perplexity of the four chains, with its standard error.
"""

import warnings
from contextlib import nullcontext

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.benchmarks import corpora
from experiments.common import markdown, parser
from experiments.cuda.emulator import emulated, pretend
from jaxtext.models.core.sweep_plans import jax_layout

KERNELS = {
    "CPU engine": (nullcontext, "auto"),
    "fused": (emulated, "auto"),
    "lanes": (lambda: pretend("tpu"), "lanes"),
    "blocked": (lambda: pretend("tpu"), "blocked"),
}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--tokens", type=int, default=100_000)
    arguments.add_argument("--topics", type=int, default=20)
    arguments.add_argument("--sweeps", nargs="*", type=int, default=[100, 300, 1000])
    options = arguments.parse_args()
    warnings.simplefilter("ignore", jt.ConvergenceWarning)
    train, test = corpora.read("kos", options.data).split(0.1, seed=0)
    train, rows = train[: int(np.searchsorted(train.offsets, options.tokens))], []
    model = jt.LDA(options.topics, learn_priors=False)
    for name, (machine, kernel) in KERNELS.items():
        with machine():
            fit = jt.LDA(options.topics).fit(train, kernel=kernel)
        score = jt.perplexity(fit, test).value
        row = {"Kernel": name, "Default fit": f"{score:,.0f}", "Its sweeps": fit.num_sweeps}
        print(name, *fit.topics(8).nlargest(5, "share")["words"], sep="\n  ", flush=True)
        for num_sweeps in options.sweeps:
            with machine():
                fit = model.fit(train, num_sweeps=num_sweeps, kernel=kernel, start="random")
                layout = jax_layout(train, model.num_topics, model._plan_of(fit._run))
            assert name == "CPU engine" or layout.method == name
            row["Steps in a sweep"] = len(layout.places) if layout.places.ndim == 2 else ""
            scores = [jt.perplexity(fit.chain(n), test).value for n in range(fit.num_chains)]
            error = np.std(scores, ddof=1) / np.sqrt(len(scores))
            row[f"{num_sweeps} sweeps"] = f"{np.mean(scores):,.0f} ± {error:.0f}"
        rows.append(row)
        print(row, flush=True)
    unigram = jt.perplexity(
        jt.LDA(1, learn_priors=False).fit(train, num_chains=1, num_sweeps=2), test
    ).value
    print(f"\n{train.num_tokens:,} tokens. The unigram model scores {unigram:,.0f}.\n")
    print(markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
