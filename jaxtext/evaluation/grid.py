"""Many settings, many chains each, scored on validation documents."""

import warnings
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxtext.corpus.corpus import Corpus
from jaxtext.evaluation.coherence import coherence
from jaxtext.evaluation.perplexity import perplexity
from jaxtext.inference.diagnostics import ConvergenceWarning
from jaxtext.models.core.jobs import Job, sample
from jaxtext.models.core.plans import Options
from jaxtext.models.core.sampled import SampledModel, fingerprint
from jaxtext.storage import PathLike

_SCORES = "perplexity", "stderr", "coherence", "stability"


def grid(
    models: Iterable[Any],
    train: Corpus,
    validation: Any,
    *,
    num_chains: int | None = None,
    num_sweeps: int | None = None,
    burn_in: int | None = None,
    thin: int | None = None,
    seed: int = 0,
    engine: str = "auto",
    folder: PathLike | None = None,
    progress: bool | None = None,
) -> pd.DataFrame:
    """Fit every model, as its own ``fit`` would, and score it: a row a model, in the order given.

    In the JAX engine, settings that differ only in fixed priors run as one batch of chains, spread
    over the devices. Ctrl-C returns the table so far, with NaN in the rows not done.

    Args:
        models: Models that have a held-out perplexity, such as ``[LDA(k) for k in (10, 20, 50)]``.
        train: The training documents.
        validation: The documents to score. Keep the test documents for the chosen model.
        num_chains: As in ``fit``, like the next five.
        num_sweeps: Sweeps of each chain.
        burn_in: Sweeps before the first draw.
        thin: Sweeps between draws.
        seed: The seed of every fit.
        engine: "jax", "numba" or "auto".
        folder: Where to keep a run file for each model. The same call then goes on from there.
        progress: Whether to show a bar; by default, only on a terminal.

    Returns:
        The model, its settings, the ``perplexity`` by document completion with its ``stderr``,
        the topics' mean NPMI ``coherence`` in the training documents and mean ``stability`` across
        chains (NaN where a model has none), and with a folder the ``run`` file.
    """
    models = list(models) if isinstance(models, Iterable) else [models]
    if not models or not all(isinstance(model, SampledModel) for model in models):
        raise TypeError("grid needs a list of sampled models, such as [jt.LDA(10), jt.LDA(20)].")
    names = [_file_name(model) for model in models]
    if folder is not None:
        Path(folder).mkdir(parents=True, exist_ok=True)
    options = Options(num_chains, num_sweeps, burn_in, thin, seed, engine)
    jobs = {
        name: model._job(train, options, None if folder is None else Path(folder, name), False)
        for name, model in dict(zip(names, models, strict=True)).items()
    }
    if not train._encode(validation)[0].num_tokens:
        raise ValueError("The validation documents have no word of the training vocabulary.")

    scores: dict[str, dict[str, float]] = {}
    for batch in _batches(jobs):
        done = all(
            jobs[name].run.sweeps_done == jobs[name].run.schedule.num_sweeps for name in batch
        )
        taken = [jobs.pop(name) for name in batch]
        fits = [job.result(job.run) for job in taken] if done else sample(taken, progress)
        if not fits[0].finished:
            message = f"The grid was stopped after {len(scores)} of {len(set(names))} models."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
            break
        scores |= {name: _score(fit, validation) for name, fit in zip(batch, fits, strict=True)}

    settings = pd.DataFrame([{"model": type(m).__name__} | _simple_settings(m) for m in models])
    table = settings.join(pd.DataFrame([scores.get(name, {}) for name in names], columns=_SCORES))
    return table if folder is None else table.assign(run=[str(Path(folder, n)) for n in names])


def _file_name(model: SampledModel[Any, Any]) -> str:
    return f"{model._name}-{zlib.crc32(fingerprint(model._settings()).encode()):08x}.jaxtext"


def _simple_settings(model: SampledModel[Any, Any]) -> dict[str, Any]:
    return {name: value for name, value in model.get_params().items() if np.isscalar(value)}


def _batches(jobs: dict[str, Job[Any]]) -> Iterator[list[str]]:
    """The names of jobs that can run together, as many at a time as fit in memory."""
    groups: dict[object, list[str]] = {}
    for name, job in jobs.items():
        groups.setdefault(job.batch_key(), []).append(name)
    for names in groups.values():
        job, size = jobs[names[0]], len(names)
        while size > 1 and not _fits_in_memory(job, size):
            size //= 2
        yield from (names[first : first + size] for first in range(0, len(names), size))


def _fits_in_memory(job: Job[Any], copies: int) -> bool:
    try:
        # Twice the room, since joining the runs copies them.
        job.check_size(2 * copies)
    except MemoryError:
        return False
    return True


def _score(fit: Any, validation: Any) -> dict[str, float]:
    methods = getattr(fit, "_perplexity_methods", ())
    held_out = perplexity(fit, validation, method="completion" if "completion" in methods else None)
    scores = {"perplexity": held_out.value, "stderr": held_out.stderr}
    if hasattr(fit, "top_words") and fit.corpus.num_words > 1:
        scores["coherence"] = coherence(fit).mean()
    if hasattr(fit, "topics") and "stability" in (topics := fit.topics()):
        scores["stability"] = topics["stability"].mean()
    return scores
