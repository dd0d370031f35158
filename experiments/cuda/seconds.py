"""A default fit on the device's path, with the host's seconds apart from the device's.

As a script it needs no GPU: the device's programs return at once, and the host's work is left.
"""

import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from unittest import mock

import jax
import jax.numpy as jnp
import pandas as pd

import jaxtext as jt
from experiments.benchmarks import corpora
from experiments.common import markdown, parser
from experiments.cuda.emulator import emulated
from jaxtext.inference import jitted
from jaxtext.samplers.start import device

PROGRAMS = {
    device: ("_index", "_topics", "_assign"),
    jitted: ("unpack", "run_sweeps", "_observe", "_to_average", "_average", "pack"),
}


@contextmanager
def around_programs(wrapper: Callable) -> Iterator[None]:
    """Inside, ``wrapper(program, *arguments)`` takes the place of each of a fit's programs."""
    with ExitStack() as stack:
        for module, names in PROGRAMS.items():
            for name in names:
                wrapped = partial(wrapper, getattr(module, name))
                stack.enter_context(mock.patch.object(module, name, wrapped))
        yield


def timed_fit(model: jt.LDA, corpus: jt.Corpus) -> tuple[jt.LDAFit, dict[str, float]]:
    """A call that compiles counts as compiling. Transfers count as the host's."""
    inside = Counter()

    def timed(program, *arguments):
        known = getattr(program, "_cache_size", lambda: 0)
        size, wall, cpu = known(), time.perf_counter(), time.process_time()
        result = jax.block_until_ready(program(*arguments))
        inside["compiling" if known() > size else "device"] += time.perf_counter() - wall
        inside["cpu"] += time.process_time() - cpu
        return result

    with around_programs(timed):
        wall, cpu = time.perf_counter(), time.process_time()
        fit = model.fit(corpus, progress=False)
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    return fit, {
        "Seconds": wall,
        "Device": inside["device"],
        "First calls": inside["compiling"],
        "Host": wall - inside["device"] - inside["compiling"],
        "Host, CPU s": cpu - inside["cpu"],
    }


def skipped(program, *arguments):
    """Ones in the shape of the result, or the very arrays that the program would update."""
    if program.__name__ in ("run_sweeps", "_average"):
        return arguments[program.__name__ == "run_sweeps"]
    return jax.tree.map(lambda x: jnp.ones(x.shape, x.dtype), program.eval_shape(*arguments))


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--corpus", default="25M")
    options, rows = arguments.parse_args(), []
    warnings.simplefilter("ignore", jt.ConvergenceWarning)
    corpus = corpora.read(options.corpus, options.data)
    with emulated(checked=False), around_programs(skipped):
        for model in jt.LDA(100), jt.AuthorTopic(100):
            seconds = [timed_fit(model, corpus)[1]["Host, CPU s"] for _ in range(2)]
            rows.append((type(model).__name__, *seconds))
    print(markdown(pd.DataFrame(rows, columns=["Host, CPU s", "First fit", "Warm"])))


if __name__ == "__main__":
    main()
