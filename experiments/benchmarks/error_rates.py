"""Speed and memory of the error-rate estimators, beside NumPy's multinomial.

On a GPU machine everything is timed on the GPU, and then on the host.
"""

import resource
import sys
import time

import numpy as np
import pandas as pd

import jaxtext as jt
from experiments import common
from jaxtext.error_rates import devices
from jaxtext.ops import backend

NUM_WORDS, LENGTH = 10_000, 250


def timed(work):
    started = time.perf_counter()
    result = work()
    return result, time.perf_counter() - started


def numpy_error(phi, num_documents, rng):
    """The thesis's way: whole count vectors, in batches."""
    ratios, mistakes = np.log(phi[0] / phi[1]), 0
    for batch in range(num_documents // 100):
        scores = rng.multinomial(LENGTH, phi[batch % 2], 100) @ ratios
        mistakes += np.count_nonzero((scores > 0) == batch % 2)
    return mistakes / num_documents


def measure(size: int) -> None:
    rng = np.random.default_rng(0)
    phi = rng.dirichlet(np.full(NUM_WORDS, 10.0), 2)
    counts = rng.multinomial(100 * LENGTH, phi)
    labels = np.repeat([0, 1], min(size // 1000, 500))
    pilot = jt.Corpus.from_counts(
        np.random.default_rng(1).multinomial(LENGTH, phi[labels]), labels=labels
    )
    few, tilted = max(size // 100_000, 2) * 200, max(size // 1000, 200)

    def known(**options):
        return jt.bayes_error(phi, **{"length": LENGTH} | options)

    def trained(**options):
        return jt.bayesian_classifier_error(phi, counts, 10, LENGTH, **options)

    value, seconds = timed(lambda: numpy_error(phi, few, rng))
    baseline = few / seconds
    rows = [["NumPy's multinomial", f"{value:.2g}", seconds, baseline, 1.0]]
    for name, estimator, documents in [
        ("bayes_error", known, size),
        ("bayesian_classifier_error", trained, size // 10),
    ]:
        estimator(method="monte_carlo", num_documents=2)
        error, seconds = timed(lambda: estimator(method="monte_carlo", num_documents=documents))  # noqa: B023
        rate = documents / seconds
        rows.append([f"{name}, {documents:,} documents", error, seconds, rate, rate / baseline])
    where = backend.platform() if devices.on_gpu() else "the host"
    print(f"Monte Carlo on {where} at W = {NUM_WORDS:,} and L = {LENGTH}, once compiled\n")
    columns = ["method", "error", "seconds", "documents/s", "times NumPy"]
    print(common.markdown(pd.DataFrame(rows, columns=columns), 3))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"\nPeak memory of the process: {megabytes:.0f} MB\n")

    rows = []
    for name, work in {
        "bayes_error, L = 1,260": lambda: known(length=1260),
        "the same by tilting": lambda: known(
            length=1260, method="tilting", num_documents=6 * tilted
        ),
        "bayesian_classifier_error, L = 250": trained,
        "that by tilting": lambda: trained(method="tilting", num_documents=tilted),
        f"predictive_check, {len(pilot):,} documents, replicates at L = 50": lambda: (
            jt.predictive_check(pilot).table["replicated"][50]
        ),
    }.items():
        first = timed(work)[1]
        rows.append([name, *timed(work), first])
    print(
        common.markdown(pd.DataFrame(rows, columns=["call", "error", "seconds", "first call"]), 3)
    )


def main() -> None:
    arguments = common.parser(__doc__)
    arguments.add_argument("--documents", type=int, default=10**7)
    size = arguments.parse_args().documents
    measure(size)
    if devices.on_gpu():
        print()
        with backend.on_host():
            measure(size)


if __name__ == "__main__":
    main()
