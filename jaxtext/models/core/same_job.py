"""Whether a checkpoint holds the job that is being asked for."""

import json
import zlib
from collections.abc import Collection
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from jaxtext import mapped
from jaxtext.corpus.corpus import Corpus
from jaxtext.corpus.meaning import encoders
from jaxtext.inference import corpus_files
from jaxtext.inference.checkpoints import Checkpoint
from jaxtext.inference.run import Run
from jaxtext.models.core.migrations import read_run
from jaxtext.models.core.sampler import Sampler
from jaxtext.storage import Record


def checkpointed(
    model: Sampler[Any],
    path: Checkpoint | None,
    corpus: Corpus,
    job: Run,
    num_chains: int,
    left_open: Collection[str] = (),
    curated: bool = False,
) -> Run | None:
    """The run that a checkpoint already holds of this job, if any.

    Its plan may differ in the parts ``left_open``, as another machine or release chose them.
    Unless the job is ``curated``, it must not replace a run that is.
    """
    if path is None or not Path(path).exists():
        return None
    record = read_run(path)
    stored = Run.from_record(record["result"]["run"]) if "run" in record["result"] else None
    if stored and "first_burn_in" in job.plan and "first_burn_in" in stored.plan:
        job = replace(job, schedule=replace(stored.schedule, thin=job.schedule.thin))
    theirs, ours = (record["model"], record["settings"]), (model._name, model._settings())
    if (
        stored is None
        or stored.sweeps_done > job.schedule.num_sweeps
        or fingerprint(*theirs) != fingerprint(*ours)
        or not _holds(record["corpus"], path, corpus)
        or stored.num_chains != num_chains
        or ("curation" in record["result"] and not curated)
        or _identity(model, stored, left_open) != _identity(model, job, left_open)
    ):
        if stored and stored.sweeps_done < stored.schedule.num_sweeps:
            raise FileExistsError(
                f"{path} holds another run, which is unfinished: load it and call resume(), "
                "or choose another name for the checkpoint."
            )
        raise FileExistsError(
            f"{path} holds another run: choose another name for the checkpoint, or replace it "
            "by passing overwrite=True to fit."
        )
    model._check_run(corpus, stored)
    path.corpus_file = path.corpus_file or corpus_files.asked_for(record["corpus"], path)
    return replace(stored, schedule=job.schedule)


def _identity(model: Sampler[Any], run: Run, left_open: Collection[str]) -> tuple[object, ...]:
    plan = {k: value for k, value in model._plan_of(run).to_record().items() if k not in left_open}
    burn_in = None if "first_burn_in" in plan else run.schedule.burn_in
    return run.seed, burn_in, run.schedule.thin, plan


def _holds(stored: Record, path: Checkpoint, corpus: Corpus) -> bool:
    """Whether a run's record is of this corpus. If so, its own file is not needed."""
    if (file := corpus_files.referred_to(stored, path)) is None:
        theirs = Corpus._from_record(stored)
    elif stored["fingerprint"] == corpus._fingerprint:
        return True
    else:
        theirs = corpus_files.load(stored, path, file, None)
    return fingerprint(_identifying(theirs)) == fingerprint(_identifying(corpus))


def _identifying(corpus: Corpus) -> Record:
    """A corpus as today's record, less the parts in which an older checkpoint's may differ."""
    every_word = frozenset(corpus.vocabulary)
    # Vectors are known by their encoder, as another device would round them otherwise.
    origin, features = corpus._origin, corpus._features
    source = features and (encoders.to_setting(origin.encoder) if origin else features.checksum)
    plain = replace(corpus, embeddings=None, _features=None, _dropped=None, _time_name=None)
    record = replace(plain, _pruning=None, _parent_words=every_word)._to_record()
    return record | {"vectors": source}


def fingerprint(*records: object) -> str:
    def checksum(value: np.ndarray | np.generic) -> object:
        if isinstance(value, np.generic):
            return value.item()
        return reduce(
            lambda so_far, block: zlib.crc32(block.tobytes(), so_far), mapped.blocks(value), 0
        )

    return json.dumps(records, default=checksum, sort_keys=True)
