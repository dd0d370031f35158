"""Time and memory of the concept-graph models on the 539 Wikispeedia articles.

The default GraphLDA fit runs whole, with its start and any compilation. Sweeps are timed once
compiled; by width, they are those of the JAX engine. Nothing is extrapolated.

The part scale fits a tenth of the 4,598 articles' openings, and then all of them.

The part hlda gives the seconds that a new process, with a warm compilation cache, takes to reach
the held-out score of tomotopy's tree after --target sweeps. Both libraries run one chain on four
fifths of the articles, with the same priors, depth and cores. A score is the exact log probability
of the other fifth, for each token, under the last draw's tree. It is checked at a few lengths of
run, the same for both; ours is a whole new fit each time. Ours starts from clustered documents and
grows more nodes, which raises its score too, so read the nodes and the time of a sweep beside it.
"""

import resource
import tempfile
import time
import warnings
from dataclasses import replace
from functools import cache, partial
from itertools import takewhile

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments import common
from experiments.benchmarks import trees
from experiments.benchmarks.libraries import available
from experiments.graphs import wikispeedia
from jaxtext._extras import require
from jaxtext.ops.cpu.threads import for_each
from jaxtext.ops.tables import count_pairs

PARTS = "fit", "scale", "widths", "hlda", "hpam"
RUNGS = 1, 2, 5, 10, 20, 35, 50, 75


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


def by_size(corpus, **options):
    def timed(corpus):
        began = time.process_time()
        elapsed, fit = seconds(jt.GraphLDA().fit, corpus, **options)
        sizes = {"documents": len(corpus), "tokens": corpus.num_tokens, "nodes": len(fit.graph)}
        return sizes | {"seconds": elapsed, "CPU seconds": time.process_time() - began}

    jt.GraphLDA().fit(corpus[:20], num_sweeps=2)  # Compiles, or reads the cache.
    return [timed(corpus[np.arange(len(corpus)) % 10 == 0]), timed(corpus)]


def by_width(corpus, widths, num_sweeps):
    times = pd.Series(
        sweep_seconds(
            jt.GraphLDA(width=w).fit(corpus, num_sweeps=1, thin=1000, engine="jax"), num_sweeps
        )
        for w in widths
    )
    ratios = (times / times.shift()).map("{:.2f}".format).replace("nan", "")
    return pd.DataFrame({"width": widths, "ms a sweep of 2 chains": 1000 * times, "ratio": ratios})


def hpam_beside_tomotopy(corpus, num_sweeps):
    tomotopy, pam = require("tomotopy", "benchmarks"), jt.HPAM()
    peer = tomotopy.HPAModel(
        k1=25, k2=25, alpha=pam.alpha, subalpha=pam.alpha, eta=pam.beta, seed=0
    )
    fit = pam.fit(corpus, num_chains=1, num_sweeps=num_sweeps, burn_in=0, thin=1000)
    ours = sweep_seconds(fit, num_sweeps)
    wikispeedia.in_tomotopy(peer, corpus).train(num_sweeps, workers=0)
    yield {
        "model": "HPAM",
        "our ms a sweep": 1000 * ours,
        "tomotopy's ms, all cores": 1000 * seconds(peer.train, num_sweeps, 0)[0] / num_sweeps,
    }


def tree_score(model, num_words, test, tree):
    """The exact log probability of the test documents under any library's tree, for each token."""
    paths, nodes, words = tree
    # tomotopy's layers have no limit, so a tree that passes ours is scored as if it had room.
    leaves = len(np.unique(paths[:, -1]))
    model = replace(model, width=leaves + 1) if leaves > model.width else model
    slots = np.zeros(paths.max() + 1, int)
    for depth, layer in enumerate(map(np.unique, paths.T[1:])):
        slots[layer] = 1 + depth * model.width + np.arange(len(layer))
    counts = count_pairs(slots[nodes], words, (len(model._depths), num_words))
    scorer, documents = (
        model._scorer(test, {"paths": slots[paths]}, {"counts": counts}),
        np.split(test.words, test.offsets[1:-1]),
    )
    scores = for_each(lambda doc: scorer.score(documents[doc], "exact", 0), len(test))
    return sum(scores) / test.num_tokens


def race(case, score, rungs):
    """A row for each library, for one seed. The last of the rungs sets the target."""
    theirs = dict(zip(rungs, trees.grow(replace(case, sweeps=rungs)), strict=True))

    @cache
    def grown(library, sweeps):
        if library == "tomotopy":
            elapsed, tree = theirs[sweeps]
        else:
            ((elapsed, tree),) = trees.grow(replace(case, library=library, sweeps=(sweeps,)))
        return {"seconds": elapsed, "score": score(tree), "nodes": len(np.unique(tree[0]))}

    target = grown("tomotopy", rungs[-1])["score"]

    def reaches(library, sweeps):
        return grown(library, sweeps)["score"] >= target

    # Scoring is slow, so tomotopy's chain is followed back from its end for as long as it passes.
    lengths = {
        "tomotopy": min(takewhile(partial(reaches, "tomotopy"), reversed(rungs))),
        "jaxtext": next(filter(partial(reaches, "jaxtext"), rungs), None),
    }
    for library, reached in lengths.items():
        first, last = grown(library, rungs[0]), grown(library, rungs[-1])
        yield {
            "hLDA": library,
            "seed": case.seed,
            "sweeps to the target": reached or "never",
            "seconds to it": grown(library, reached)["seconds"] if reached else "",
            "score there": f"{grown(library, reached)['score']:.3f}" if reached else "",
            f"seconds for {rungs[-1]}": last["seconds"],
            "score then": f"{last['score']:.3f}",
            "nodes": last["nodes"],
            "ms a sweep": 1000 * (last["seconds"] - first["seconds"]) / (rungs[-1] - rungs[0]),
        }


def hlda_beside_tomotopy(corpus, num_sweeps, num_seeds):
    model, (train, test) = jt.HLDA(), corpus.split(0.2)
    # Both libraries then have the same vocabulary: the words seen in training.
    train = jt.Corpus.from_tokens(wikispeedia.token_lists(train))
    test, rungs = train._encode(test)[0], (*(n for n in RUNGS if n < num_sweeps), num_sweeps)
    score = partial(tree_score, model, train.num_words, test)
    with tempfile.TemporaryDirectory() as folder:
        path = f"{folder}/corpus.npz"
        np.savez(path, words=train.words, offsets=train.offsets, num_words=train.num_words)
        case = trees.Case("tomotopy", path, model.get_params(), rungs)
        trees.grow(replace(case, library="jaxtext", sweeps=(1,)))  # Fills the compilation cache.
        rows = [row for n in range(num_seeds) for row in race(replace(case, seed=n), score, rungs)]
    unigram = np.bincount(train.words) + model.beta
    baseline = np.log(unigram / unigram.sum())[test.words].mean()
    return [
        *rows,
        dict.fromkeys(rows[0], "") | {"hLDA": "unigram", "score then": f"{baseline:.3f}"},
    ]


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--documents", type=int, help="Use only this many articles.")
    parser.add_argument("--chains", type=int, help="Chains of the fits of the part scale.")
    parser.add_argument("--fit-sweeps", type=int, help="Their sweeps.")
    parser.add_argument("--sweeps", type=int, default=8, help="Sweeps in each timing.")
    parser.add_argument("--widths", type=int, nargs="+", default=[25, 50, 100])
    parser.add_argument("--target", type=int, default=100, help="Sweeps of tomotopy's hLDA.")
    parser.add_argument("--seeds", type=int, default=3, help="Chains of each hLDA.")
    arguments = parser.parse_args()
    if arguments.target < 2:
        parser.error("--target must be at least 2, to time a sweep.")
    warnings.simplefilter("ignore")
    corpus = wikispeedia.read(arguments.data).replace(labels=None)[: arguments.documents]
    print(corpus)
    # The default fit goes first, so that the peak memory is its own.
    tables = {
        "fit": lambda: [default_fit(corpus)],
        "scale": lambda: by_size(
            wikispeedia.read_all(arguments.data).replace(labels=None)[: arguments.documents],
            num_chains=arguments.chains,
            num_sweeps=arguments.fit_sweeps,
        ),
        "widths": lambda: by_width(corpus, arguments.widths, arguments.sweeps),
        "hlda": lambda: hlda_beside_tomotopy(corpus, arguments.target, arguments.seeds),
        "hpam": lambda: hpam_beside_tomotopy(corpus, arguments.sweeps),
    }
    for part in filter(arguments.parts.__contains__, tables):
        if part in ("hlda", "hpam") and not available("tomotopy"):
            print(f"\nThe part {part} needs tomotopy, which is not installed.")
        else:
            print(f"\n{common.markdown(pd.DataFrame(tables[part]()), 3)}", flush=True)


if __name__ == "__main__":
    main()
