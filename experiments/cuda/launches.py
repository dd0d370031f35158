"""The launches, host-read loops and memory of each model's sweep, compiled for an H100.

Nothing is run, so no GPU is needed: ``make .venv-cuda/installed`` sets up what is.
"""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np
import pandas as pd

import jaxtext as jt
from experiments.benchmarks import corpora
from experiments.common import markdown
from experiments.cuda.deviceless import Program, as_on_h100, assemble, compile_for_h100
from jaxtext.inference import jitted
from jaxtext.inference.plans import Options
from jaxtext.samplers.sweep.cuda import fused

MODELS = corpora.GPU_MODELS


class Costs(NamedTuple):
    """One sweep; one recording of the log joint and means; and the peak of device memory."""

    sweep: Program
    recording: Program
    peak_bytes: int


def corpus_for(name: str, scale: int = 1) -> jt.Corpus:
    """Large enough that no loop has just one step, which XLA would remove."""
    return corpora.for_model(name, corpora.generated(20_000 * scale, 2000 * scale, 5))


def _prepared(model, corpus: jt.Corpus, num_chains: int, kernel: str):
    """The kernel that an H100 would get, and the shapes of its data, draws and states."""
    options = Options(num_chains, engine="jax", kernel=kernel)
    # The start runs, so it cannot use CUDA kernels; only its shapes matter.
    start = "random" if isinstance(model, jt.LDA | jt.AuthorTopic) else None
    job = model._job(corpus, Options(1, start=start), None, False)
    first = job.started(model._prepare(corpus, model._plan_of(job.run))[1]).state
    draws = {
        name: jax.ShapeDtypeStruct((num_chains, *array.shape[1:]), array.dtype)
        for name, array in first.items()
    }
    with as_on_h100():
        sampler, data = model._prepare(corpus, model._plan(corpus, options))
        data = jax.eval_shape(lambda data: data, data)
        return sampler, data, draws, jax.eval_shape(partial(jitted.unpack, sampler), draws, data)


def _sweep(sampler, data, states, num_chains: int) -> Program:
    keys, run = jitted.chain_keys(0, num_chains), partial(jitted.run_sweeps, sampler)
    with as_on_h100():
        sweeps = compile_for_h100(run, states, keys, data, np.int32(0), np.int32(1), donate=True)
    # The loop over the sweeps themselves is one of the loops.
    return sweeps._replace(loops=sweeps.loops - 1)


def sweep_costs(model, corpus: jt.Corpus, num_chains: int = 4, kernel: str = "auto") -> Program:
    sampler, data, _, states = _prepared(model, corpus, num_chains, kernel)
    return _sweep(sampler, data, states, num_chains)


def costs(model, corpus: jt.Corpus, num_chains: int = 4) -> Costs:
    sampler, data, draws, states = _prepared(model, corpus, num_chains, "auto")
    sweep = _sweep(sampler, data, states, num_chains)
    with as_on_h100():
        unpack, pack = partial(jitted.unpack, sampler), partial(jitted.pack, sampler)
        observe = jax.vmap(sampler.observe, (0, None))
        recording = compile_for_h100(observe, states, data)
        means = _bytes(jax.eval_shape(observe, states, data).means)
        packing = compile_for_h100(pack, states, data)
        unpacking = _bytes(draws) + compile_for_h100(unpack, draws, data).new_bytes
    running = _bytes(states) + means + max(p.new_bytes for p in (sweep, recording, packing))
    return Costs(sweep, recording, _bytes(data) + max(running, unpacking))


def _bytes(tree: object) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def _row(name: str, found: Costs) -> dict[str, object]:
    sweep, recording, _ = found
    counts = sweep.launches, sweep.loops, recording.launches, recording.loops
    columns = "Launches in a sweep", "Loops", "Launches in a recording", "Its loops"
    return {"Model": name, **dict(zip(columns, counts, strict=True))}


def main() -> None:
    print(f"JAX {jax.__version__}\n")
    rows = [
        _row(name, costs(model, corpus_for(name)))
        | {"Launches at ten times the corpus": sweep_costs(model, corpus_for(name, 10)).launches}
        for name, model in MODELS.items()
    ]
    print(markdown(pd.DataFrame(rows)), end="\n\n", flush=True)
    rows = []
    for size in corpora.GPU_SIZES:
        corpus = corpora.for_gpu(size)[0]
        for num_chains in 1, 4, 16:
            found = costs(MODELS["LDA"], corpus, num_chains)
            per_token = found.peak_bytes / num_chains / corpus.num_tokens
            rows.append(
                _row(f"LDA, {size}, {num_chains} chains", found) | {"Bytes a token": per_token}
            )
    print(markdown(pd.DataFrame(rows), 3), end="\n\n")
    widths = 24, 104, 256, 512, 1024, 2048
    rows = [{"Columns": width} | assemble(fused.entry(width, False), 90) for width in widths]
    print(markdown(pd.DataFrame(rows)))


if __name__ == "__main__":
    main()
