"""What the devices must hold of a topic model in the JAX engine, whole or in shards."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.memory import check_memory
from jaxtext.inference.plans import SweepPlan
from jaxtext.models.core.sweep_plans import best_kernel
from jaxtext.ops import backend

if TYPE_CHECKING:
    from jaxtext.samplers.sweep.lanes import SweepOrder
    from jaxtext.samplers.sweep.splitting import Split

MAX_COUNT = 2**31 - 1
# A device numbers its tokens in 32 bits, with the idle slots of its last step.
MAX_TOKENS = MAX_COUNT - 2**16
MAX_WORDS = 2**24
"""Of a corpus with more tokens than a count holds: see ``shares.column_totals``."""


class Load(NamedTuple):
    """A job's size. Rows have a column a topic, and every shard needs all the ``shared_rows``."""

    tokens: int
    document_rows: int
    shared_rows: int
    topics: int
    chains: int


def check_device_memory(plan: SweepPlan, load: Load) -> None:
    """Raise MemoryError unless each device can hold its part."""
    sharded = plan.method == "sharded"
    tokens, rows = load.tokens / plan.num_shards, load.document_rows / plan.num_shards
    advice = "run fewer chains or topics, or prune the vocabulary with min_count"
    if sharded or len(backend.devices()) == 1:
        advice += ", or use more devices"
    else:
        advice += ", or split the corpus across the devices with kernel='sharded'"
    if tokens > MAX_TOKENS:
        needed = -(-load.tokens // MAX_TOKENS)
        raise MemoryError(
            f"A device takes at most {MAX_TOKENS:,} tokens, but this corpus has {load.tokens:,}: "
            f"split it across at least {needed} devices with kernel='sharded'."
        )
    # A shard also has the changes to the shared counts, and a draw of the topics.
    cells = (rows + (1 + sharded) * load.shared_rows) * load.topics
    if (_share_method(load.topics) if sharded else plan.method) == "fused":
        common, per_chain = 6 * tokens, 3 * tokens + 16 * cells
    else:
        common, per_chain = 14 * tokens, 14 * tokens + 12 * cells
    if sharded:
        return check_memory(common + load.chains * per_chain, advice)
    check_memory(common, advice, per_chain=per_chain, num_chains=load.chains)


def check_totals(totals: np.ndarray, owner: str, advice: str) -> None:
    """Refuse what the 32 bits of a count might not hold."""
    if (most := int(totals.max(initial=0))) > MAX_COUNT:
        raise ValueError(f"{owner} can have at most {MAX_COUNT:,} tokens, not {most:,}: {advice}.")


def own_documents(data: object) -> slice | None:
    """Those that this process samples, if the kernel's data are sharded."""
    return getattr(data, "own_docs", None)


def _share_method(num_topics: int) -> str:
    return best_kernel(num_topics, False, False) if backend.on_accelerator() else "lanes"


def shard_layouts(
    corpus: Corpus, num_topics: int, plan: SweepPlan
) -> tuple["Split", list["SweepOrder"]]:
    """How the corpus is split, and the order of the sweep in each of this process's shards."""
    from jaxtext.samplers.sweep import lanes, splitting

    split = splitting.Split.of(corpus.offsets, plan.num_shards)
    if split.num_tokens > MAX_TOKENS:
        raise MemoryError(
            f"A device takes at most {MAX_TOKENS:,} tokens, but one would get "
            f"{split.num_tokens:,}: use more devices."
        )
    method, num_lanes = _share_method(num_topics), plan.num_lanes
    if method == "blocked":
        num_lanes = lanes.default_lanes(method, split.num_tokens, num_topics)
    sizes = {"num_words": corpus.num_words, "num_topics": num_topics, "num_lanes": num_lanes}
    return split, splitting.lay_out(split, corpus.offsets, corpus.words, **sizes, method=method)
