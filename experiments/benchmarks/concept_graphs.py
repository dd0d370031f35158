"""Time and memory of the concept-graph models on the 539 Wikispeedia articles.

The default GraphLDA fit runs whole, with its search and compilation. Sweeps are timed once
compiled. Nothing is extrapolated.
"""

import resource
import time
import warnings

import pandas as pd

import jaxtext as jt
from experiments import common
from experiments.benchmarks.libraries import available
from experiments.graphs import wikispeedia
from jaxtext._extras import require


def seconds(function, *arguments, **options):
    began = time.perf_counter()
    result = function(*arguments, **options)
    return time.perf_counter() - began, result


def sweep_seconds(fit, num_sweeps):
    """The difference of two continuations, which leaves out what every continuation costs."""
    short, long = (seconds(fit.resume, count)[0] for count in (1, 1 + num_sweeps))
    return (long - short) / num_sweeps


def default_fit(corpus):
    elapsed, fit = seconds(jt.GraphLDA().fit, corpus)
    return {
        "default GraphLDA fit": f"{fit.num_chains} chains of {fit.num_sweeps} sweeps",
        "nodes": len(fit.graph),
        "seconds": elapsed,
        "peak GB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6,
    }


def unsearched(width):
    """GraphLDA from the root alone: a sweep does the same work wherever the chain stands."""

    class Unsearched(jt.GraphLDA):
        def _start(self, keys, corpus, data):
            one = corpus[[int(corpus.lengths.argmax())]]
            draw = super()._start(keys, one, data)
            wide = {"paths": len(corpus), "logit_taus": len(corpus), "levels": corpus.num_tokens}
            draw["paths"][..., 1:], draw["levels"][:] = -1, 0
            return draw | {name: draw[name][:, [0] * size] for name, size in wide.items()}

    return Unsearched(width=width)


def by_width(corpus, widths, num_sweeps):
    times = pd.Series(
        sweep_seconds(unsearched(w).fit(corpus, num_sweeps=1, thin=1000), num_sweeps)
        for w in widths
    )
    ratios = (times / times.shift()).map("{:.2f}".format).replace("nan", "")
    return pd.DataFrame({"width": widths, "ms a sweep of 2 chains": 1000 * times, "ratio": ratios})


def beside_tomotopy(corpus, num_sweeps):
    tomotopy = require("tomotopy", "benchmarks")
    tree, pam = jt.HLDA(), jt.HPAM()
    peers = (
        tomotopy.HLDAModel(depth=3, alpha=tree.alpha, eta=tree.beta, gamma=tree.gamma, seed=0),
        tomotopy.HPAModel(k1=25, k2=25, alpha=pam.alpha, subalpha=pam.alpha, eta=pam.beta, seed=0),
    )
    peers[0].optim_interval = 0
    for model, peer in zip((tree, pam), peers, strict=True):
        fit = model.fit(corpus, num_chains=1, num_sweeps=num_sweeps, burn_in=0, thin=1000)
        ours = sweep_seconds(fit, num_sweeps)
        wikispeedia.in_tomotopy(peer, corpus).train(num_sweeps, workers=0)
        yield {
            "model": type(model).__name__,
            "our nodes": len(fit.graph),
            "our ms a sweep": 1000 * ours,
            "tomotopy's nodes": peer.live_k if model is tree else 1 + peer.k1 + peer.k2,
            "tomotopy's ms, all cores": 1000 * seconds(peer.train, num_sweeps, 0)[0] / num_sweeps,
        }


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--documents", type=int, default=539)
    parser.add_argument("--sweeps", type=int, default=8, help="Sweeps in each timing.")
    parser.add_argument("--widths", type=int, nargs="+", default=[25, 50, 100])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    corpus = wikispeedia.read(arguments.data).replace(labels=None)[: arguments.documents]
    print(corpus)
    # The default fit goes first, so that the peak memory is its own.
    tables = [
        lambda: [default_fit(corpus)],
        lambda: by_width(corpus, arguments.widths, arguments.sweeps),
    ]
    if available("tomotopy"):
        tables.append(lambda: beside_tomotopy(corpus, arguments.sweeps))
    for table in tables:
        print(f"\n{common.markdown(pd.DataFrame(table()), 3)}", flush=True)


if __name__ == "__main__":
    main()
