"""Where a pooled start runs, and the memory that it needs."""

import numpy as np

from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.memory import check_memory
from jaxtext.inference.plans import SweepPlan
from jaxtext.ops import backend
from jaxtext.samplers.start import cpu
from jaxtext.samplers.start.samples import Sizes
from jaxtext.samplers.sweep.settings import PseudoCounts


def _on_device(plan: SweepPlan) -> bool:
    # A sharded corpus may be too large for any one device.
    return plan.engine == "jax" and plan.method != "sharded" and backend.on_accelerator()


def check_start_memory(corpus: Corpus, plan: SweepPlan, sizes: Sizes, num_chains: int) -> None:
    """Refuse a start that cannot fit. It lets go of its memory before the chains take theirs."""
    num_tokens = corpus.num_tokens
    advice = "run fewer topics, or use start='random'"
    if _on_device(plan):
        from jaxtext.samplers.start import device

        layout = (6 if plan.method == "fused" else 14) * num_tokens
        check_memory(layout + device.peak_bytes(sizes, num_tokens, len(corpus)), advice)
    else:
        sampled = num_tokens * sizes.docs // np.count_nonzero(corpus.lengths)
        held = 4.4 * num_tokens / plan.num_shards
        working = cpu.peak_bytes(sizes, int(sampled), num_chains)
        check_memory(held + working, advice, on_host=True)


def pooled_assignments(
    corpus: Corpus,
    plan: SweepPlan,
    sizes: Sizes,
    alpha: float,
    pseudo: PseudoCounts | None,
    seeds: np.ndarray,
    only: slice | None = None,
) -> np.ndarray:
    """Chains x tokens: each chain's first topics, from its own sample of the documents.

    A process of a sharded fit needs ``only`` its own documents'.
    """
    if only or not _on_device(plan):
        return cpu.first_assignments(corpus, sizes, alpha, pseudo, seeds, only)
    from jaxtext.samplers.start import device

    return device.first_assignments(corpus, sizes, alpha, pseudo, seeds)
