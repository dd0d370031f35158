"""``jaxtext fit``: from a file to a saved run."""

import dataclasses
import shlex
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import jaxtext
from jaxtext._catalogue import MODELS, QUOTATIONS, SENTENCE_MODELS
from jaxtext._checks import check_choice
from jaxtext.cli import hosts, options
from jaxtext.cli.output import notice
from jaxtext.cli.reading import FOR_FITTING, file_options, read_file

_DEFAULT_TOPICS, _ANY_TOPICS = 20, 1000
_TOPICS_HELP = "Topics or LSA components, or auto to choose; {} for LDA if left out."
_PRIORS_HELP = "Learn both priors, or neither. LDA and Author-Topic learn those not given."
_PREVALENCE_HELP = "Columns that shift the topics, as in 'party + year'."
_CORPUS_FILE_HELP = "Let the run refer to its corpus in this file, which is written if need be."
_SWEEPS_HELP = "Sweeps, burn-in included. Topic models choose if left out."

_model = partial(options.option, panel="The model")
_sampling = partial(options.option, panel="Sampling")
_SETTINGS = {
    "topics": _model(str, _TOPICS_HELP.format(_DEFAULT_TOPICS), metavar="N|auto"),
    "plot": _model(Path, "Draw the search of --topics auto in this image."),
    "alpha": _model(float, "Prior count per topic."),
    "beta": _model(float, "Prior count per word."),
    "learn_priors": _model(bool | None, _PRIORS_HELP, "--learn-priors/--fixed-priors"),
    "keywords": _model(Path, "Named topics, in lines of 'name: word, word'."),
    "prevalence": _model(str, _PREVALENCE_HELP, metavar="FORMULA"),
    "unlabelled": _model(str, "For naive-bayes, ignore or use the documents without a label."),
    "calibrate": _model(bool, "For naive-bayes, calibrate the probabilities.", "--calibrate"),
    "depth": _model(int, "Layers of a graph, the root included."),
    "width": _model(int, "The most nodes in a layer of a graph."),
    "graph": _model(Path, "A known graph: a table of parent and child."),
    "roles": _model(str, "Sentence roles: abstract, thesis, piboso, or names between commas."),
    "encoder": _model(str, "For lda and role-tagger, an encoder of texts, by name or folder."),
    "cue_words": _model(Path, "Cue words for the sentence roles."),
    "others": _model(list[str], "Any other argument of the model.", "--set", metavar="NAME=VALUE"),
}
_SAMPLING = {
    "num_chains": _sampling(int, "Independent chains; usually 4.", "--chains"),
    "num_sweeps": _sampling(int, _SWEEPS_HELP, "--sweeps"),
    "burn_in": _sampling(int, "Sweeps before the first draw; half if left out."),
    "thin": _sampling(int, "Sweeps between draws."),
    "engine": _sampling(str, "auto, jax or numba."),
    "kernel": _sampling(str, "auto, or sharded to split the corpus across the devices."),
    "start": _sampling(str, "pooled, the default, or random."),
}


@options.with_groups(
    settings=_SETTINGS,
    sampling=_SAMPLING,
    reading=file_options() | FOR_FITTING,
    cluster=hosts.OPTIONS,
)
@hosts.joining
@options.working_beside("out")
def fit(
    file: options.File,
    settings: options.Arguments,
    sampling: options.Arguments,
    reading: options.Arguments,
    cluster: options.Arguments,
    out: Annotated[Path | None, typer.Option(help="Save the run here, also as it goes.")] = None,
    corpus_file: Annotated[Path | None, typer.Option(help=_CORPUS_FILE_HELP)] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report here.")] = None,
    quotations: options.Quotations = "masked",
    no_texts: Annotated[
        bool, typer.Option("--no-texts", help="Keep no raw texts, and no words that were dropped.")
    ] = False,
    holdout: Annotated[
        float | None, typer.Option(help="Keep this share of the documents out, and score them.")
    ] = None,
    overwrite: options.Overwrite = False,
    model: Annotated[
        str, typer.Option(help=f"One of {', '.join(MODELS)}.", rich_help_panel="The model")
    ] = "lda",
    seed: Annotated[
        int, typer.Option(help="The same seed gives the same result.", rich_help_panel="Sampling")
    ] = 0,
) -> None:
    """Fit a model to a file of documents, and print its topics.

    If --out holds this same fit, unfinished, it goes on from there.
    """
    from jaxtext.cli import results
    from jaxtext.inference import corpus_files
    from jaxtext.inference.checkpoints import Checkpoint
    from jaxtext.models.core.sampled import SampledModel

    check_choice("--model", model := model.lower().replace("_", "-"), MODELS)
    check_choice("--quotations", quotations, QUOTATIONS)
    if corpus_file and not out:
        raise ValueError("--corpus-file is for a saved run: give --out too.")
    checkpoint = Checkpoint(out, corpus_file) if out else None
    plot, is_auto = settings.pop("plot", None), settings.get("topics", "").lower() == "auto"
    inputs = [
        file,
        reading.get("vocabulary"),
        *map(settings.get, ["graph", "cue_words", "keywords"]),
    ]
    # The fit itself checks that the unfinished run is its own.
    resumes = _unfinished(out) if out and not overwrite else None
    if out and resumes and any(path and path.exists() for path in (report, plot)):
        refuse_unfinished(out)
    options.check_outputs([out, report, plot], inputs, overwrite or bool(resumes))
    if corpus_file and not (corpus_file.exists() and corpus_file.samefile(file)):
        options.check_outputs([out, report, plot, corpus_file], inputs, overwrite=True)
    results.check_auto(is_auto, model, plot)
    if "topics" in settings:
        # The search replaces this number, which must leave room for any keywords.
        settings["topics"] = _ANY_TOPICS if is_auto else _whole_number(settings["topics"])
    if model == "lda" and "encoder" in settings:
        reading["encoder"] = settings.pop("encoder")
    estimator = _build(model, settings)
    is_sampled = isinstance(estimator, SampledModel)
    if getattr(estimator, "unlabelled", None) == "use":
        if sampling.keys() - {"num_chains", "num_sweeps", "engine"}:
            raise ValueError(
                f"Of the sampling options, {model} takes --chains, --sweeps, --engine and --seed."
            )
        sampling["seed"] = seed
    elif sampling and not is_sampled:
        raise ValueError(f"{model} runs no chains: leave out the sampling options.")
    if out and resumes and not is_sampled:
        refuse_unfinished(out)
    if holdout is not None and model == "lsa":
        raise ValueError(f"{model} has no held-out score: leave out --holdout.")

    reading |= {"keep_texts": False} if no_texts else {}
    formula = getattr(estimator, "prevalence", None)
    read = partial(read_file, file, reading, formula, by_sentence=model in SENTENCE_MODELS)
    corpus = hosts.shared_corpus(read, out)
    if holdout is not None:
        corpus, held_out = corpus.split(holdout, seed=seed)
        estimator._check_corpus(corpus)
        results.check_scorable(held_out, by_labels=model in (*SENTENCE_MODELS, "naive-bayes"))
    if corpus_file and corpus_file.exists():
        corpus_files.store(corpus, corpus_file)  # Another corpus is refused before the long work.

    if is_auto:
        engine = sampling.get("engine", "auto")
        best = results.choose_topics(estimator, corpus, seed, engine, plot, overwrite)
        estimator = dataclasses.replace(estimator, num_topics=best)
    if is_sampled:
        sampling |= {"seed": seed, "checkpoint": checkpoint, "overwrite": overwrite}
    result = estimator.fit(corpus, **sampling)
    if resumes:
        notice(f"The fit went on from sweep {resumes[0]:,}, where {out} had stopped.")
    hosts.dismiss()
    if checkpoint and not is_sampled:
        with checkpoint.held():
            checkpoint.save(result, finished=True)
        checkpoint.finish(result)
    results.summarise(result, checkpoint)
    if model == "lda":
        results.suggest_embeddings(corpus)
    if report:
        jaxtext.write_report(result, report, quotations=quotations, overwrite=overwrite)
        notice(f"Wrote {report}")
    if holdout is not None:
        print(results.held_out_score(result, held_out))


def _whole_number(topics: str) -> int:
    try:
        return int(topics)
    except ValueError:
        raise ValueError(f"--topics must be a whole number or auto, not {topics!r}.") from None


def _unfinished(out: Path) -> tuple[int, int] | None:
    """The sweeps done and planned, if the file holds a run that stopped."""
    from jaxtext import storage

    try:
        run = storage.read(out, verify=False)["result"]["run"]
        done, total = run["sweeps_done"], run["schedule"]["num_sweeps"]
    except (OSError, ValueError, KeyError):
        return None
    return (done, total) if done < total else None


def refuse_unfinished(out: Path) -> None:
    """After a kill, the usual advice to overwrite would destroy the work so far."""
    if sweeps := _unfinished(out):
        raise FileExistsError(
            f"{out} holds a run that stopped after {sweeps[0]:,} of {sweeps[1]:,} sweeps: finish "
            f"it with `jaxtext resume {shlex.quote(str(out))}`, or choose another name for a new "
            "run."
        )


def _build(name: str, settings: options.Arguments) -> Any:
    from jaxtext.io import model_class
    from jaxtext.readers.small_tables import read_edges
    from jaxtext.readers.word_lists import read_word_lists

    if "," in settings.get("roles", ""):
        settings["roles"] = options.names(settings["roles"])
    settings.update(options.settings(settings.pop("others", None)))
    cls = model_class(name)
    known = {field.name: field.default for field in dataclasses.fields(cls)}
    size = next((field for field in ("num_topics", "num_components") if field in known), None)
    if size and ("topics" in settings or known[size] is dataclasses.MISSING):
        settings.setdefault(size, settings.pop("topics", _DEFAULT_TOPICS))
    if unknown := [setting for setting in settings if setting not in known]:
        raise ValueError(f"{name} has no setting {unknown[0]!r}: it has {', '.join(known)}.")
    for setting, read in ("graph", read_edges), ("keywords", read_word_lists):
        if isinstance(settings.get(setting), Path):
            settings[setting] = read(settings[setting])
    return options.call(cls, **settings)
