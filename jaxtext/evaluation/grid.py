"""Many settings, many chains each, scored on validation documents."""

import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from jaxtext._warnings import warn
from jaxtext.analysis.stability import compared
from jaxtext.corpus.corpus import Corpus, Documents
from jaxtext.corpus.sentences.places import sentences_of
from jaxtext.evaluation.coherence import coherence
from jaxtext.evaluation.labels import label_scores
from jaxtext.evaluation.paired import DocumentScores, differences, stderr_per_token, told_apart
from jaxtext.evaluation.perplexity import score_documents
from jaxtext.inference.diagnostics import ConvergenceWarning
from jaxtext.inference.plans import Options
from jaxtext.models.core import capabilities as can
from jaxtext.models.core.base import Fit, Model
from jaxtext.models.core.capabilities import offers
from jaxtext.models.core.jobs import Job, sample
from jaxtext.models.core.same_job import fingerprint
from jaxtext.models.core.sampled import FitT, SampledModel
from jaxtext.models.core.topic_fit import TopicFit
from jaxtext.storage import PathLike

_SCORES = "perplexity", "stderr", "coherence", "stability"


def grid(
    models: Iterable[Model],
    train: Corpus,
    validation: Documents,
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
        models: Sampled models, such as ``[LDA(k) for k in (10, 20, 50)]``.
        train: The training documents.
        validation: The documents to score; for models of sentence roles, a corpus with labelled
            sentences. Keep the test documents for the chosen model.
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
        chains (NaN where a model has none), and with a folder the ``run`` file. Models of roles
        get ``accuracy``, its ``baseline`` and ``macro_f1`` from ``label_scores``.

        Compare perplexities by their ``difference`` from the lowest and its ``paired_stderr``,
        in which the documents' own difficulty cancels and the chains' differences count.
        ``advice`` is "best", "too close to call" within two of those errors, or "worse".
    """
    given = list(models) if isinstance(models, Iterable) else [models]
    sampled = [model for model in given if isinstance(model, SampledModel)]
    if not sampled or len(sampled) < len(given):
        raise TypeError("grid needs a list of sampled models, such as [jt.LDA(10), jt.LDA(20)].")
    names = [_file_name(model) for model in sampled]
    if folder is not None:
        (folder := Path(folder).expanduser()).mkdir(parents=True, exist_ok=True)
    options = Options(num_chains, num_sweeps, burn_in, thin, seed, engine)
    jobs = {
        name: model._job(train, options, None if folder is None else Path(folder, name), False)
        for name, model in dict(zip(names, sampled, strict=True)).items()
    }
    validation = train._encode(validation)[0]
    # A fit whose chains have not started already shows what it will offer.
    columns = max((_columns(job.result(job.run), validation) for job in jobs.values()), key=len)

    scores: dict[str, dict[str, float]] = {}
    held_out: dict[str, DocumentScores] = {}
    for batch in _batches(jobs):
        taken = [jobs.pop(name) for name in batch]
        done = all(job.run.sweeps_done == job.run.schedule.num_sweeps for job in taken)
        fits = [job.result(job.run) for job in taken] if done else sample(taken, progress)
        if not fits[0].finished:
            message = f"The grid was stopped after {len(scores)} of {len(set(names))} models."
            warn(message, ConvergenceWarning)
            break
        for name, fit in zip(batch, fits, strict=True):
            if offers(fit, can.ScoresDocuments):
                held_out[name] = score_documents(fit, validation, _method(fit))
            scores[name] = _score(fit, validation, held_out.get(name))

    settings = pd.DataFrame([{"model": type(m).__name__} | _simple_settings(m) for m in sampled])
    table = settings.join(pd.DataFrame([scores.get(name, {}) for name in names], columns=columns))
    if folder is not None:
        table["run"] = [str(Path(folder, name)) for name in names]
    return table.join(_comparison(held_out).reindex(names).reset_index(drop=True))


def _comparison(held_out: dict[str, DocumentScores]) -> pd.DataFrame:
    if not held_out:
        return pd.DataFrame(columns=["difference", "paired_stderr", "advice"], dtype=float)
    best = min(held_out, key=lambda name: held_out[name].log_perplexity)
    table = differences(list(held_out.values()), held_out[best]).set_axis(list(held_out))
    cases = [table.index == best, told_apart(table)]
    return table.assign(advice=np.select(cases, ["best", "worse"], "too close to call"))


def _file_name(model: Model) -> str:
    return f"{model._name}-{zlib.crc32(fingerprint(model._settings()).encode()):08x}.jaxtext"


def _simple_settings(model: Model) -> dict[str, object]:
    return {name: value for name, value in model.get_params().items() if np.isscalar(value)}


def _batches(jobs: dict[str, Job[FitT]]) -> Iterator[list[str]]:
    """The names of jobs that can run together, as many at a time as fit in memory."""
    groups: dict[object, list[str]] = {}
    for name, job in jobs.items():
        groups.setdefault(job.batch_key(), []).append(name)
    for names in groups.values():
        job, size = jobs[names[0]], len(names)
        while size > 1 and not _fits_in_memory(job, size):
            size //= 2
        yield from (names[first : first + size] for first in range(0, len(names), size))


def _fits_in_memory(job: Job[FitT], copies: int) -> bool:
    try:
        # Twice the room, since joining the runs copies them.
        job.check_size(2 * copies)
    except MemoryError:
        return False
    return True


def _columns(fit: Fit, validation: Corpus) -> tuple[str, ...]:
    """The scores that a fit will get. Refuses a model or documents that could get none."""
    if not validation.num_tokens:
        raise ValueError("The validation documents have no word of the training vocabulary.")
    if offers(fit, can.LabelsSentences):
        undecided = pd.DataFrame(0.0, range(len(sentences_of(validation))), list(fit.labels))
        label_scores(undecided, validation, num_resamples=0)
        return *_SCORES, "accuracy", "baseline", "macro_f1"
    if not offers(fit, can.ScoresDocuments):
        raise TypeError(f"{type(fit.model).__name__} has no held-out score: leave it out.")
    if _method(fit) == "completion" and validation.lengths.max() < 2:
        raise ValueError("Completion needs a validation document with two or more known words.")
    return _SCORES


def _method(fit: can.ScoresDocuments) -> str:
    return "completion" if "completion" in fit._perplexity_methods else fit._perplexity_methods[0]


def _score(fit: Fit, validation: Corpus, held_out: DocumentScores | None) -> dict[str, float]:
    if held_out is not None:
        value = float(np.exp(held_out.log_perplexity))
        error = stderr_per_token(held_out.log_likelihoods, held_out.sizes)
        scores = {"perplexity": value, "stderr": value * error}
    else:
        table = label_scores(fit, validation, num_resamples=0)
        scores = table["value"].to_dict() | {"baseline": table.loc["accuracy", "baseline"]}
    if hasattr(fit, "top_words") and fit.corpus.num_words > 1:
        scores["coherence"] = coherence(fit).mean()
    if isinstance(fit, TopicFit) and (topics := compared(fit._topics)) is not None:
        scores["stability"] = topics["stability"].mean()
    return scores
