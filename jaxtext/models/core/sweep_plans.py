"""Which token sweep suits a job, and the memory that it needs. All of them are exact."""

from typing import TYPE_CHECKING

import numpy as np

from jaxtext import mapped
from jaxtext._checks import check_choice, check_count
from jaxtext._warnings import warn
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.memory import check_memory
from jaxtext.inference.plans import Options, SweepPlan
from jaxtext.ops import backend
from jaxtext.ops.cpu.vectors import WIDTH
from jaxtext.samplers.sweep import settings
from jaxtext.samplers.sweep.cpu import layout

if TYPE_CHECKING:
    from jaxtext.samplers.sweep.lanes import SweepOrder

# The crossovers of experiments/benchmarks/kernels.py.
_TOPICS_FOR_SPARSE = 257
_TOPICS_FOR_ACROSS = 56
_FILL_FOR_ACROSS = 0.8
# On a large corpus an update of the priors costs about two sweeps, and they move slowly anyway.
_LARGE_CORPUS_TOKENS = 100_000
_SWEEPS_PER_PRIOR_UPDATE = 5


def choose_sweep(
    options: Options, num_tokens: int, num_topics: int, learn_priors: bool, word_prior: bool = False
) -> SweepPlan:
    """The engine, method and partition. They never depend on the number of threads.

    ``word_prior`` says that the words' prior is a table, which takes another fused kernel.
    """
    engine, kernel = options.engine, options.kernel
    if engine != "numba" and (kernel == "fused" or (kernel == "auto" and backend.on_accelerator())):
        kernel = best_kernel(num_topics, word_prior, wants_fused=kernel == "fused")
    collapsed = kernel in ("auto", "lanes")
    if engine == "auto":
        engine = "numba" if collapsed and backend.alone_on_cpu() else "jax"
    if engine == "jax":
        from jaxtext.samplers.sweep.lanes import default_lanes

        method = "lanes" if collapsed else kernel
        shards = len(backend.devices()) if method == "sharded" else 1
        num_lanes = default_lanes(method, num_tokens // shards, num_topics)
    elif collapsed:
        method, shards = _numba_method(num_topics, options.num_chains or 1), 1
        num_lanes = layout.default_blocks(method, num_tokens)
    else:
        raise ValueError(f"The {kernel} kernel runs only in JAX: use engine='jax'.")
    large = num_tokens >= _LARGE_CORPUS_TOKENS
    return SweepPlan(
        engine=engine,
        method=method,
        num_lanes=int(options.num_lanes or num_lanes),
        num_shards=shards,
        update_priors_every=int(learn_priors) * (_SWEEPS_PER_PRIOR_UPDATE if large else 1),
    )


def best_kernel(num_topics: int, word_prior: bool, wants_fused: bool) -> str:
    """The fused kernel where it works; else, on an accelerator, the one with the fewest steps."""
    from jaxtext.ops.cuda import checks
    from jaxtext.ops.shards import agree
    from jaxtext.samplers.sweep.cuda import fused

    backend.before_jax()
    (unusable,) = agree(not fused.usable(num_topics, word_prior))
    if not unusable:
        return "fused"
    # A kernel that fails its check has already said why.
    if wants_fused and not (checks.supported() and num_topics <= fused.MAX_TOPICS):
        warn(
            "The fused kernel needs an NVIDIA GPU of compute capability 7.5 or later, and at most "
            f"{fused.MAX_TOPICS:,} topics. This job runs on the default kernel here, which samples "
            "the same posterior.",
            RuntimeWarning,
        )
    return "blocked" if backend.on_accelerator() else "lanes"


def _numba_method(num_topics: int, num_chains: int) -> str:
    fill = num_chains / (num_chains + -num_chains % WIDTH)
    if num_topics <= _TOPICS_FOR_ACROSS and fill >= _FILL_FOR_ACROSS:
        return "across"
    return "sparse" if num_topics >= _TOPICS_FOR_SPARSE else "tiles"


def numba_layout(
    corpus: Corpus, num_topics: int, plan: SweepPlan, pseudo: settings.PseudoCounts | None = None
) -> layout.Layout:
    """The corpus's tokens in the order of the plan's sweep."""
    return layout.lay_out(corpus, int(num_topics), plan.method, plan.num_lanes, pseudo)


def jax_layout(corpus: Corpus, num_topics: int, plan: SweepPlan) -> "SweepOrder":
    """The same in the JAX engine."""
    from jaxtext.samplers.sweep.lanes import lay_out

    sizes = {"num_rows": len(corpus), "num_words": corpus.num_words, "num_topics": int(num_topics)}
    docs = np.repeat(np.arange(len(corpus), dtype=np.int32), np.diff(corpus.offsets))
    order = lay_out(docs, corpus.words, **sizes, method=plan.method, num_lanes=plan.num_lanes)
    mapped.release(corpus.words)
    return order


def check_sweep(plan: SweepPlan, may_shard: bool) -> None:
    """Refuse a loaded plan that ``choose_sweep`` could not have made."""
    in_jax = settings.JAX_METHODS + ("sharded",) * may_shard
    check_choice("engine", plan.engine, ("numba", "jax"))
    check_choice("method", plan.method, in_jax if plan.engine == "jax" else settings.NUMBA_METHODS)
    most_lanes = {"blocked": 2**16, "fused": 2**31}.get(plan.method, 4096)
    check_count("num_lanes", plan.num_lanes, maximum=most_lanes)
    check_count("num_shards", plan.num_shards)
    check_count("update_priors_every", plan.update_priors_every, minimum=0)
    check_choice("start", plan.start or "random", ("pooled", "random", "update", "shared"))


def check_sweep_memory(
    plan: SweepPlan, corpus: Corpus, mixture_bytes: int, num_topics: int, num_chains: int
) -> None:
    """Refuse a job that the host cannot hold. Large corpora, draws and means lie on disk.

    ``mixture_bytes`` is what a chain of the numba engine keeps of the mixtures, for each topic.
    """
    advice = "run fewer chains or topics, or prune the vocabulary with min_count"
    tokens = corpus.num_tokens
    topic_bytes = settings.assignment_dtype(num_topics).itemsize * tokens
    # The counts, their means, and the copies that a draw and a checkpoint make of those.
    per_chain: float = 24 * corpus.num_words * num_topics
    if plan.engine == "numba":
        shared = 4.4 * tokens
        per_chain += topic_bytes + mixture_bytes * (num_topics + -num_topics % WIDTH)
    else:
        hosts = len(backend.devices()) // len(backend.local_devices()) if plan.num_shards > 1 else 1
        shared, per_chain = 16 * tokens / hosts, per_chain + topic_bytes / hosts
    shared += 64 * len(corpus)
    check_memory(shared, advice, per_chain=per_chain, num_chains=num_chains, on_host=True)
