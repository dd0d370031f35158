"""Cutting a corpus into a run of documents for each device, and planning only this process's.

Given the topics, documents are independent. So every device draws the same topics from the whole
corpus's counts, sweeps its own documents, and adds its changes to those counts. Exact.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from jax.sharding import Mesh

from jaxtext import mapped
from jaxtext.ops import shards
from jaxtext.samplers.kernel import DataT, Sharded
from jaxtext.samplers.sweep import lanes
from jaxtext.samplers.sweep.lanes import Segments, SweepOrder
from jaxtext.samplers.sweep.settings import Evidence
from jaxtext.samplers.sweep.shares import Share


class Split(NamedTuple):
    """Where each shard's documents and tokens start in the corpus, and where the last ones end."""

    docs: np.ndarray
    tokens: np.ndarray
    mesh: Mesh

    @classmethod
    def of(cls, offsets: np.ndarray, num_shards: int) -> "Split":
        """About as many tokens for each."""
        ends = [int(offsets[-1]) * shard // num_shards for shard in range(1, num_shards)]
        docs = np.r_[0, np.searchsorted(offsets, np.array(ends, offsets.dtype)), len(offsets) - 1]
        tokens = offsets[docs].astype(np.int64)
        mapped.release(offsets)
        return cls(docs, tokens, shards.mesh_of(num_shards))

    @property
    def own(self) -> list[slice]:
        """The documents of each of this process's shards."""
        return [slice(*self.docs[n : n + 2].tolist()) for n in shards.own_shards(self.mesh)]

    @property
    def num_rows(self) -> int:
        """Of every shard. The last is always spare, and owns whatever pads the others."""
        return int(np.diff(self.docs).max()) + 1

    @property
    def num_tokens(self) -> int:
        """Of every shard, padding included."""
        return int(np.diff(self.tokens).max())

    def evidence(self, whole: Evidence, docs: slice) -> Evidence:
        """What is known of one shard's documents."""
        rows = (None if x is None else shards.padded(x[docs], self.num_rows) for x in whole)
        return Evidence(*rows)

    def placed(self, data: Sequence[DataT]) -> Sharded[DataT]:
        """A kernel's data for each of this process's shards, on their devices."""
        by_doc = self.docs, self.num_rows
        axes = {"assignments": (self.tokens, self.num_tokens)}
        axes |= {"doc_topic": by_doc, "main_topics": by_doc}
        own_docs = slice(self.own[0].start, self.own[-1].stop)
        return Sharded(shards.stacked(data, self.mesh), self.mesh, axes, own_docs)


def lay_out(
    split: Split,
    offsets: np.ndarray,
    words: np.ndarray,
    *,
    num_words: int,
    num_topics: int,
    method: str,
    num_lanes: int,
) -> list[SweepOrder]:
    """Plan the sweep of each of this process's shards. All have the same shapes."""
    layouts = []
    for docs in split.own:
        own = offsets[docs.start : docs.stop + 1]
        sizes = shards.padded(np.diff(own), split.num_rows)
        sizes[-1] = split.num_tokens - sizes.sum()
        tokens = words[own[0] : own[-1]]
        if method == "fused":
            slots = _in_segments(sizes, tokens, num_words)
        else:
            slots = _in_lanes(sizes, tokens, num_lanes)
        layout = SweepOrder(
            **slots,
            word_blocks=np.zeros(num_words, np.int32),
            share=Share(np.array(len(own) - 1, np.int32), len(offsets) - 1, split.mesh.size),
            method=method,
            num_tokens=split.num_tokens,
            num_rows=split.num_rows,
            num_blocks=1,
            num_topics=num_topics,
        )
        layouts.append(layout)
        mapped.release(own, tokens)
    return _even_segments(layouts) if method == "fused" else _even_lanes(layouts)


def _rows(sizes: np.ndarray) -> np.ndarray:
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def _in_lanes(sizes: np.ndarray, words: np.ndarray, num_lanes: int) -> dict[str, Any]:
    """Each lane takes a stretch of the tokens. Only a row longer than that can meet itself."""
    num_steps = -(-int(sizes.sum()) // num_lanes)

    def slots(values: np.ndarray, fill: int) -> np.ndarray:
        stretches = shards.padded(values, num_steps * num_lanes, fill)
        return np.ascontiguousarray(stretches.reshape(num_lanes, num_steps).T)

    return {
        "places": slots(np.arange(len(words), dtype=np.int32), -1),
        "rows": slots(_rows(sizes[:-1]), 0),
        "words": slots(words, 0),
        "split_rows": np.flatnonzero(sizes[:-1] > num_steps).astype(np.int32),
    }


def _even_lanes(layouts: list[SweepOrder]) -> list[SweepOrder]:
    rows = shards.evened([np.asarray(x.split_rows) for x in layouts], layouts[0].num_rows - 1)
    return [replace(layout, split_rows=own) for layout, own in zip(layouts, rows, strict=True)]


def _in_segments(sizes: np.ndarray, words: np.ndarray, num_words: int) -> dict[str, Any]:
    """Every word is a block of its own. The spare row's slots come last, in no segment."""
    order = np.arange(sizes.sum(), dtype=np.int32)
    segments = Segments(np.zeros((1, 4), np.int32), np.zeros((1, 2), np.int32))
    if len(words):
        blocks = np.arange(num_words, dtype=np.int32)
        order[: len(words)], segments = lanes.cut(words, blocks, lanes.TOKENS_PER_SEGMENT)
    rows, starts = _rows(sizes)[order], np.append(0, sizes).cumsum(dtype=np.int32)
    order -= starts[rows]
    return {
        "places": order,
        "rows": rows,
        "words": None,
        "row_starts": starts,
        "segments": segments,
    }


def _even_segments(layouts: list[SweepOrder]) -> list[SweepOrder]:
    own = [layout.segments for layout in layouts if layout.segments]
    tables = shards.evened([np.asarray(segments.table) for segments in own])
    (longest,) = shards.agree(max(int(layout.places.max()) for layout in layouts))
    dtype = np.uint16 if longest < 2**16 else np.int32
    # The tally takes the last run's stop for the end of the tokens.
    runs = [np.pad(x.runs, ((0, len(tables[0]) - len(x.runs)), (0, 0)), "edge") for x in own]
    return [
        replace(layout, places=layout.places.astype(dtype), segments=Segments(*parts))
        for layout, *parts in zip(layouts, tables, runs, strict=True)
    ]
