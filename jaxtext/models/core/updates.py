"""Carrying a fit's chains over to more documents, and saying what that moved."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from jaxtext import storage
from jaxtext.corpus.corpus import Corpus
from jaxtext.inference.run import Arrays
from jaxtext.models.core.base import check_stored
from jaxtext.models.core.checkpoints import Checkpoint
from jaxtext.models.core.curation import Curation
from jaxtext.models.core.flat_topics import FlatTopicModel
from jaxtext.models.core.generation import generator
from jaxtext.models.core.growth import carried_assignments
from jaxtext.models.core.jobs import sample
from jaxtext.models.core.plans import Options
from jaxtext.models.core.same_job import checkpointed, fingerprint
from jaxtext.models.core.topic_queries import largest, topic_index
from jaxtext.storage import Record

if TYPE_CHECKING:
    from jaxtext.models.core.matched_topics import MatchedTopics

MatchedT = TypeVar("MatchedT", bound="MatchedTopics[Any]")
DEFAULT_SWEEPS = 200


class Earlier(NamedTuple):
    """The sampled topics before an update, in its numbers. Added topics and words have zeros."""

    topic_word: np.ndarray
    topic_share: np.ndarray

    @classmethod
    def from_record(cls, record: Record, shape: tuple[int, int]) -> "Earlier":
        check_stored(record["topic_word"], shape, name="the earlier topic_word")
        check_stored(record["topic_share"], shape[:1], name="the earlier topic_share")
        return cls(record["topic_word"], record["topic_share"])


def updated(
    fit: MatchedT,
    corpus: Corpus,
    num_added: int,
    options: Options,
    checkpoint: Checkpoint | None,
    overwrite: bool,
    progress: bool | None,
) -> MatchedT:
    """Sample a grown corpus from the fit's last states, each chain in its own topic numbers."""
    size = fit._shown.num_sampled
    model = replace(fit.model, num_topics=size + num_added)
    chains = list(range(fit.num_chains))
    if options.num_chains != fit.num_chains:
        chains = sorted(chains, key=lambda chain: chain != fit._chain)[: options.num_chains]
    if fit._run.plan["method"] == "sharded":
        options = options._replace(kernel="sharded")
    job = model._job(corpus, options._replace(start="random"), None, False)
    # Chains that shared a pooled start are no more independent for being updated.
    start = "shared" if fit._run.plan["start"] == "shared" else "update"
    job = replace(job, run=replace(job.run, plan=job.run.plan | {"start": start}))

    order, shown, whole = fit._alignment.order[fit._chain], fit._shown, fit._whole
    groups = [tuple(sorted(order[list(group)].tolist())) for group in shown.groups]
    groups += [(topic,) for topic in range(size, size + num_added)]
    names = *shown.names, *[None] * num_added
    curation = Curation(chains.index(fit._chain), tuple(groups), names, size + num_added)
    earlier = Earlier(
        np.zeros((size + num_added, corpus.num_words), np.float32), np.zeros(size + num_added)
    )
    earlier.topic_word[order, : fit.corpus.num_words] = whole.topic_word
    earlier.topic_share[order] = whole.topic_share
    blank = replace(fit._moved_to(corpus), model=job.model, _chosen_chain=None)
    blank = replace(blank, _curation=curation, _earlier=earlier)

    stored, left_open = None if overwrite else checkpoint, options.left_open()
    run = checkpointed(job.model, stored, corpus, job.run, len(chains), left_open, curated=True)
    if run is None:
        state = {name: array[chains] for name, array in fit._run.state.items()}
        run = replace(job.run, state=_start(job.model, fit.corpus, state, corpus, options.seed))
    elif checkpoint is not None:
        _check_same_update(checkpoint, curation, earlier)
    job = replace(job, run=run, checkpoint=checkpoint, result=lambda run: replace(blank, _run=run))
    return sample([job], progress)[0]


def _check_same_update(checkpoint: Checkpoint, curation: Curation, earlier: Earlier) -> None:
    stored = storage.read(Path(checkpoint))["result"]
    ours = fingerprint(curation.to_record(), earlier._asdict())
    if fingerprint(stored.get("curation"), stored.get("earlier")) != ours:
        raise FileExistsError(
            f"{checkpoint} holds another run: choose another name for the checkpoint."
        )


def _start(
    model: FlatTopicModel[Any], old: Corpus, state: Arrays, corpus: Corpus, seed: int
) -> Arrays:
    """The model's own first draw, overlaid with whatever of the old state still fits."""
    rng, (num_chains, size) = generator(seed), state["alpha"].shape
    draw = model._start(rng.integers(2**32, size=(num_chains, 2), dtype=np.uint32), corpus, None)
    for name, array in state.items():
        if array.shape == draw[name].shape:
            draw[name] = array.copy()
        elif array.shape[1:2] == (size,) and array.shape[2:] == draw[name].shape[2:]:
            draw[name][:, :size] = array
    num_added, kind = int(model.num_topics) - size, draw["assignments"].dtype
    draw["assignments"] = np.stack(
        [
            carried_assignments(old, topics.astype(kind), corpus, (alpha, beta), num_added, rng)
            for topics, alpha, beta in zip(
                state["assignments"], draw["alpha"], draw["beta"], strict=True
            )
        ]
    )
    return model._carried_over(old, state, corpus, draw, rng)


def changes(fit: "MatchedTopics[Any]", earlier: Earlier, n: int) -> pd.DataFrame:
    shown = fit._shown
    is_old = shown.sums(earlier.topic_word.sum(1)) > 0
    with np.errstate(invalid="ignore"):  # An added topic had no words.
        before = np.nan_to_num(shown.topics(*earlier))
    share, gains = shown.mixtures(earlier.topic_share) * is_old, fit.topic_word - before
    columns = {
        "overlap": np.where(is_old, np.minimum(before, fit.topic_word).sum(1), np.nan),
        "share": fit.topic_share,
        "change": fit.topic_share - share,
        # A gain of under one token is only the prior's.
        "gained": [
            " ".join(fit.corpus.vocabulary[word] for word in largest(row, n) if row[word] >= 1)
            for row in gains * fit.topic_share[:, None] * fit.corpus.num_tokens
        ],
        "words": fit._topic_labels(n),
    }
    return fit._naming.beside(pd.DataFrame(columns, topic_index(len(gains))))
