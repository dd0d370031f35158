"""Every token sweep at several sizes, in one process: where one kernel overtakes another."""

import itertools
import time

import pandas as pd

import jaxtext as jt
from experiments.benchmarks import corpora
from experiments.common import markdown, parser
from jaxtext.inference.hosted import start_seeds
from jaxtext.inference.plans import SweepPlan
from jaxtext.inference.run import Run, Schedule
from jaxtext.models.core.jobs import prepare
from jaxtext.samplers.sweep import lanes
from jaxtext.samplers.sweep.cpu.layout import default_blocks
from jaxtext.samplers.sweep.settings import NUMBA_METHODS


def rate(corpus, method, num_topics, num_chains, num_lanes, warm_up, num_sweeps) -> float:
    """Tokens a second over all chains, with nothing recorded."""
    model = jt.LDA(num_topics, learn_priors=False)
    plan = SweepPlan(
        engine="numba" if method in NUMBA_METHODS else "jax", method=method, num_lanes=num_lanes
    )
    start, data = prepare(model, corpus, plan)
    first = model._start(start_seeds(0, num_chains), corpus, data)
    engine = start(Run(0, Schedule(1, 0, 1), plan.to_record(), first))
    engine.sweep(0, warm_up)
    began = time.perf_counter()
    engine.sweep(warm_up, warm_up + num_sweeps)
    return num_chains * num_sweeps * corpus.num_tokens / (time.perf_counter() - began)


def default_lanes(method: str, num_tokens: int, num_topics: int) -> int:
    if method in NUMBA_METHODS:
        return default_blocks(method, num_tokens)
    return lanes.default_lanes(method, num_tokens, num_topics)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--corpus", default="nips")
    arguments.add_argument("--methods", nargs="+", default=NUMBA_METHODS)
    arguments.add_argument("--topics", nargs="+", type=int, default=[20, 50, 100, 200, 400])
    arguments.add_argument("--chains", nargs="+", type=int, default=[1, 16])
    arguments.add_argument("--lanes", nargs="+", type=int, default=[0], help="0 is the default")
    arguments.add_argument("--sweeps", nargs=2, type=int, default=[20, 10], help="untimed, timed")
    options = arguments.parse_args()
    corpus, rows = corpora.read(options.corpus, options.data), []
    settings = options.topics, options.chains, options.methods, options.lanes
    for num_topics, num_chains, method, num_lanes in itertools.product(*settings):
        num_lanes = num_lanes or default_lanes(method, corpus.num_tokens, num_topics)
        speed = rate(corpus, method, num_topics, num_chains, num_lanes, *options.sweeps)
        rows.append((num_topics, num_chains, method, num_lanes, speed / 1e6))
    print(markdown(pd.DataFrame(rows, columns=["K", "chains", "method", "lanes", "M tokens/s"]), 3))


if __name__ == "__main__":
    main()
