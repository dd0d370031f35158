"""Carrying a fit's chains over to more documents."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from jaxtext import storage
from jaxtext._checks import check_count
from jaxtext.analysis.changes import changes, warn_of_changes
from jaxtext.analysis.curation import Curation
from jaxtext.analysis.topics import Earlier
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.corpus.growth import grown
from jaxtext.inference.checkpoints import Checkpoint
from jaxtext.inference.plans import Options
from jaxtext.inference.run import Arrays
from jaxtext.models.core.generation import generator
from jaxtext.models.core.jobs import sample
from jaxtext.models.core.same_job import checkpointed, fingerprint
from jaxtext.models.flat.carried import carried_assignments
from jaxtext.models.flat.model import FlatTopicModel
from jaxtext.models.flat.results import FlatFitT
from jaxtext.storage import PathLike

_USUAL_SWEEPS = 200


def update(
    self: FlatFitT,
    documents: Documents,
    *,
    add_topics: int = 0,
    min_count: int | None = None,
    num_chains: int | None = None,
    num_sweeps: int | None = None,
    burn_in: int | None = None,
    thin: int | None = None,
    seed: int = 0,
    checkpoint: PathLike | None = None,
    overwrite: bool = False,
    progress: bool | None = None,
) -> FlatFitT:
    """A new fit of the old documents and these, whose topics keep their numbers and names.

    The exact sampler runs on all the documents, from where each chain stopped. ``changes()``
    says what moved, and a warning names any topic that has turned into another.

    A document that the fit has, with the same words, id, authors and time, is skipped with a
    warning. Without ids, one of under 8 tokens counts as new, unless most old ones are given again.

    Args:
        documents: Only the new ones: a corpus, texts or token lists.
        add_topics: How many topics to add, after the old ones.
        min_count: A word of the new documents joins the vocabulary once it occurs this often,
            counting the old texts if they were kept; by default, as the old words had to.
        num_chains: By default all. With fewer, the described chain is kept, as chain 0.
        num_sweeps: Sweeps of each chain, burn-in included; 200 by default.
        burn_in: Sweeps before the first draw; by default half of them.
        thin: Sweeps between draws.
        seed: The same call with the same seed gives the same draws.
        checkpoint: A run file, written about once a minute and at the end. If it already
            holds this same update, that goes on from there.
        overwrite: Start afresh instead, replacing whatever the checkpoint holds.
        progress: Whether to show a bar; by default, only on a terminal.
    """
    check_count("add_topics", add_topics, minimum=0)
    check_count("min_count", 1 if min_count is None else min_count)
    num_chains = self.num_chains if num_chains is None else num_chains
    check_count("num_chains", num_chains, maximum=self.num_chains)
    num_sweeps = _USUAL_SWEEPS if num_sweeps is None else num_sweeps
    options = Options(num_chains, num_sweeps, burn_in, thin, seed)
    checkpoint, corpus = Checkpoint.at(checkpoint), grown(self.corpus, documents, min_count)
    fit = _updated(self, corpus, add_topics, options, checkpoint, overwrite, progress)
    warn_of_changes(fit._topics, changes(fit._topics, 1)["overlap"].to_numpy())
    return fit


def _updated(
    fit: FlatFitT,
    corpus: Corpus,
    num_added: int,
    options: Options,
    checkpoint: Checkpoint | None,
    overwrite: bool,
    progress: bool | None,
) -> FlatFitT:
    """Sample a grown corpus from the fit's last states, each chain in its own topic numbers."""
    topics, size = fit._topics, fit._topics.curation.num_sampled
    model = replace(fit.model, num_topics=size + num_added)
    chains = list(range(fit.num_chains))
    if options.num_chains != fit.num_chains:
        chains = sorted(chains, key=lambda chain: chain != fit._chain)[: options.num_chains]
    job = model._job(corpus, options._replace(start="random"), None, False)
    # Chains that shared a pooled start are no more independent for being updated.
    start = "shared" if fit._run.plan["start"] == "shared" else "update"
    corpus, job = (
        job.corpus,
        replace(job, run=replace(job.run, plan=job.run.plan | {"start": start})),
    )

    order, shown = topics.order(fit._chain), topics.curation
    groups = [tuple(sorted(order[list(group)].tolist())) for group in shown.groups]
    groups += [(topic,) for topic in range(size, size + num_added)]
    names = *shown.names, *[None] * num_added
    curation = Curation(chains.index(fit._chain), tuple(groups), names, size + num_added)
    earlier = Earlier(
        np.zeros((size + num_added, corpus.num_words), np.float32), np.zeros(size + num_added)
    )
    earlier.topic_word[order, : fit.corpus.num_words] = topics.sampled_words
    earlier.topic_share[order] = topics.sampled_share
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
    stored = storage.read(Path(checkpoint), verify=False)["result"]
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
