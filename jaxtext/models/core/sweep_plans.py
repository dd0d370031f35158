"""Which token sweep suits a job, and the memory that it needs. All of them are exact."""

import warnings

import jax

from jaxtext._checks import check_choice, check_count
from jaxtext.inference.devices import agree
from jaxtext.inference.memory import check_memory
from jaxtext.models.core.plans import Options, SweepPlan
from jaxtext.ops import backend
from jaxtext.ops.cuda import checks
from jaxtext.samplers.sweep import lanes
from jaxtext.samplers.sweep.cuda import audit, fused
from jaxtext.samplers.sweep.tokens import assignment_dtype

# The crossovers of experiments/benchmarks/kernels.py.
_TOPICS_FOR_SPARSE = 257
_TOPICS_FOR_ACROSS = 32
_FILL_FOR_ACROSS = 0.7
# On a large corpus an update of the priors costs about two sweeps, and they move slowly anyway.
_LARGE_CORPUS_TOKENS = 100_000
_SWEEPS_PER_PRIOR_UPDATE = 5


def choose_sweep(
    options: Options,
    num_tokens: int,
    num_topics: int,
    learn_priors: bool,
    numba_method: str | None = None,
) -> SweepPlan:
    """The engine, method and partition. They never depend on the number of threads."""
    engine, kernel = options.engine, options.kernel
    if engine != "numba" and kernel in ("auto", "fused"):
        kernel = _best_kernel(num_topics, wants_fused=kernel == "fused")
    collapsed = kernel in ("auto", "lanes")
    if engine == "auto":
        alone_on_cpu = not backend.on_accelerator() and jax.process_count() == 1
        engine = "numba" if alone_on_cpu and collapsed else "jax"
    if engine == "jax":
        method = "lanes" if collapsed else kernel
    elif collapsed:
        method = numba_method or _numba_method(num_topics, options.num_chains or 1)
    else:
        raise ValueError(f"The {kernel} kernel runs only in JAX: use engine='jax'.")
    shards = len(backend.devices()) if method == "sharded" else 1
    num_lanes = options.num_lanes or lanes.default_lanes(method, num_tokens // shards, num_topics)
    large = num_tokens >= _LARGE_CORPUS_TOKENS
    return SweepPlan(
        engine=engine,
        method=method,
        num_lanes=int(num_lanes),
        num_shards=shards,
        update_priors_every=int(learn_priors) * (_SWEEPS_PER_PRIOR_UPDATE if large else 1),
    )


def _best_kernel(num_topics: int, wants_fused: bool) -> str:
    """The fused kernel where it works; else, on an accelerator, the one with the fewest steps."""
    (unusable,) = agree(not audit.usable(num_topics))
    if not unusable:
        return "fused"
    # A kernel that fails its check has already said why.
    if wants_fused and not (checks.supported() and num_topics <= fused.MAX_TOPICS):
        warnings.warn(
            "The fused kernel needs an NVIDIA GPU of compute capability 7.5 or later, and at most "
            f"{fused.MAX_TOPICS:,} topics. This job runs on the default kernel here, which samples "
            "the same posterior.",
            RuntimeWarning,
            stacklevel=2,
        )
    return "blocked" if backend.on_accelerator() else "lanes"


def _numba_method(num_topics: int, num_chains: int) -> str:
    fill = num_chains / (num_chains + -num_chains % lanes.VECTOR_WIDTH)
    if num_topics <= _TOPICS_FOR_ACROSS and fill >= _FILL_FOR_ACROSS:
        return "across"
    return "sparse" if num_topics >= _TOPICS_FOR_SPARSE else "tiles"


def check_sweep(plan: SweepPlan, may_shard: bool) -> None:
    """Refuse a loaded plan that ``choose_sweep`` could not have made."""
    in_jax = lanes.JAX_METHODS + ("sharded",) * may_shard
    check_choice("engine", plan.engine, ("numba", "jax"))
    check_choice("method", plan.method, in_jax if plan.engine == "jax" else lanes.NUMBA_METHODS)
    most_lanes = {"blocked": 2**16, "fused": 2**31}.get(plan.method, 4096)
    check_count("num_lanes", plan.num_lanes, maximum=most_lanes)
    check_count("num_shards", plan.num_shards)
    check_count("update_priors_every", plan.update_priors_every, minimum=0)


def check_sweep_memory(
    plan: SweepPlan, num_tokens: int, num_rows: int, num_topics: int, num_chains: int
) -> None:
    """Refuse a job that cannot fit. ``num_rows`` counts all rows that have a column a topic."""
    advice = "run fewer chains or topics, or prune the vocabulary with min_count"
    cells, topic_bytes = num_rows * num_topics, assignment_dtype(num_topics).itemsize
    # The host keeps the first, the last and four saved draws, and the means.
    at_rest = 4 * num_tokens + num_chains * (6 * topic_bytes * num_tokens + 4 * cells)
    if plan.engine == "numba":
        working = 8 * num_tokens + num_chains * (2 * num_tokens + 8 * cells)
        return check_memory(at_rest + working, advice, on_host=True)
    check_memory(at_rest, advice, on_host=True)
    if plan.method == "fused":
        shared, per_chain = 8 * num_tokens, 3 * num_tokens + 16 * cells
    else:
        shared, per_chain = 14 * num_tokens, 14 * num_tokens + 12 * cells
    if plan.num_shards > 1:
        return check_memory((shared + num_chains * per_chain) / plan.num_shards, advice)
    if len(backend.devices()) > 1:
        advice += ", or split an LDA corpus across the devices with kernel='sharded'"
    check_memory(shared, advice, per_chain=per_chain, num_chains=num_chains)
