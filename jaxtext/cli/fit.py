"""``jaxtext fit``: from a file to a saved run."""

import dataclasses
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.models import OptionInfo

import jaxtext
from jaxtext._catalogue import MODELS, QUOTATIONS, SENTENCE_MODELS
from jaxtext._checks import check_choice
from jaxtext.cli import options
from jaxtext.cli.output import notice

_DEFAULT_TOPICS, _ANY_TOPICS = 20, 1000


def _model(text: str, *names: str, metavar: str | None = None) -> OptionInfo:
    return typer.Option(*names, help=text, metavar=metavar, rich_help_panel="The model")


def _sampling(text: str) -> OptionInfo:
    return typer.Option(help=text, rich_help_panel="Sampling")


def fit(
    file: options.File,
    out: Annotated[Path | None, typer.Option(help="Save the run here, also as it goes.")] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report here.")] = None,
    quotations: options.Quotations = "masked",
    no_texts: Annotated[
        bool, typer.Option("--no-texts", help="Keep no raw texts, and no words that were dropped.")
    ] = False,
    holdout: Annotated[
        float | None, typer.Option(help="Keep this share of the documents out, and score them.")
    ] = None,
    overwrite: options.Overwrite = False,
    model: Annotated[str, _model(f"One of {', '.join(MODELS)}.")] = "lda",
    topics: Annotated[
        str | None,
        _model(
            f"Topics or LSA components, or auto to choose; {_DEFAULT_TOPICS} for LDA if left out.",
            metavar="N|auto",
        ),
    ] = None,
    plot: Annotated[Path | None, _model("Draw the search of --topics auto in this image.")] = None,
    alpha: Annotated[float | None, _model("Prior count per topic.")] = None,
    beta: Annotated[float | None, _model("Prior count per word.")] = None,
    learn_priors: Annotated[
        bool | None,
        _model(
            "Learn both priors, or neither. LDA and Author-Topic learn those not given.",
            "--learn-priors/--fixed-priors",
        ),
    ] = None,
    keywords: Annotated[
        Path | None, _model("Named topics, in lines of 'name: word, word'.")
    ] = None,
    prevalence: Annotated[
        str | None,
        _model("Columns that shift the topics, as in 'party + year'.", metavar="FORMULA"),
    ] = None,
    unlabelled: Annotated[
        str | None, _model("For naive-bayes, ignore or use the documents without a label.")
    ] = None,
    calibrate: Annotated[
        bool, _model("For naive-bayes, calibrate the probabilities.", "--calibrate")
    ] = False,
    depth: Annotated[int | None, _model("Layers of a graph, the root included.")] = None,
    width: Annotated[int | None, _model("The most nodes in a layer of a graph.")] = None,
    graph: Annotated[Path | None, _model("A known graph: a table of parent and child.")] = None,
    roles: Annotated[
        str | None, _model("Sentence roles: abstract, thesis, piboso, or names between commas.")
    ] = None,
    encoder: Annotated[str | None, _model("A sentence encoder, by name or folder.")] = None,
    cue_words: Annotated[Path | None, _model("Cue words for the sentence roles.")] = None,
    settings: Annotated[
        list[str] | None, _model("Any other argument of the model.", "--set", metavar="NAME=VALUE")
    ] = None,
    chains: Annotated[int | None, _sampling("Independent chains; usually 4.")] = None,
    sweeps: Annotated[
        int | None, _sampling("Sweeps, burn-in included. Topic models choose if left out.")
    ] = None,
    burn_in: Annotated[
        int | None, _sampling("Sweeps before the first draw; half if left out.")
    ] = None,
    thin: Annotated[int | None, _sampling("Sweeps between draws.")] = None,
    seed: Annotated[int, _sampling("The same seed gives the same result.")] = 0,
    engine: Annotated[str | None, _sampling("auto, jax or numba.")] = None,
    start: Annotated[str | None, _sampling("pooled, the default, or random.")] = None,
    text: options.Text = None,
    ids: options.Ids = None,
    authors: options.Authors = None,
    labels: options.Labels = None,
    time: options.Time = None,
    covariates: options.Covariates = None,
    format: options.Format = None,
    vocabulary: options.Vocabulary = None,
    read: options.ReadOptions = None,
    min_count: options.MinCount = None,
    stop_words: options.StopWords = None,
    phrases: options.Phrases = False,
    lemmas: options.Lemmas = False,
    tokenized: options.Tokenized = False,
    drop_copyright: options.DropCopyright = False,
    drop_duplicates: options.DropDuplicates = False,
) -> None:
    """Fit a model to a file of documents, and print its topics."""
    from jaxtext.cli import results
    from jaxtext.inference.checkpoints import Checkpoint
    from jaxtext.models.core.sampled import SampledModel

    check_choice("--model", model := model.lower().replace("_", "-"), MODELS)
    check_choice("--quotations", quotations, QUOTATIONS)
    checkpoint = Checkpoint.at(out)
    if out and not overwrite:
        refuse_unfinished(out)
    options.check_outputs(
        [out, report, plot], [file, graph, cue_words, keywords, vocabulary], overwrite
    )
    is_auto = topics is not None and topics.lower() == "auto"
    results.check_auto(is_auto, model, plot)
    # The search replaces this number, which must leave room for any keywords.
    size = None if topics is None else _ANY_TOPICS if is_auto else _whole_number(topics)
    estimator = _build(
        model,
        options.given(topics=size, alpha=alpha, beta=beta, depth=depth, width=width)
        | options.given(learn_priors=learn_priors, graph=graph, cue_words=cue_words)
        | options.given(keywords=keywords, prevalence=prevalence)
        | options.given(unlabelled=unlabelled, calibrate=calibrate or None)
        | options.given(roles=options.names([roles]) if roles and "," in roles else roles)
        | options.given(encoder=encoder)
        | options.settings(settings),
    )
    sampling = options.given(
        num_chains=chains, num_sweeps=sweeps, burn_in=burn_in, thin=thin, engine=engine, start=start
    )
    is_sampled = isinstance(estimator, SampledModel)
    if getattr(estimator, "unlabelled", None) == "use":
        if sampling.keys() - {"num_chains", "num_sweeps"}:
            raise ValueError(
                f"Of the sampling options, {model} takes --chains, --sweeps and --seed."
            )
        sampling["seed"] = seed
    elif sampling and not is_sampled:
        raise ValueError(f"{model} runs no chains: leave out the sampling options.")
    if holdout is not None and model == "lsa":
        raise ValueError(f"{model} has no held-out score: leave out --holdout.")

    reading = options.given(text=text, ids=ids, authors=authors, labels=labels, time=time)
    reading |= options.given(covariates=options.names(covariates))
    reading |= options.given(format=format, vocabulary=vocabulary) | options.settings(read)
    drops = {"drop_copyright": drop_copyright, "drop_duplicates": drop_duplicates}
    reading |= options.words(
        min_count, stop_words, tokenized, phrases=phrases, lemmas=lemmas, **drops
    )
    reading |= {"keep_texts": False} if no_texts else {}
    options.add_covariates(reading, getattr(estimator, "prevalence", None))
    if model in SENTENCE_MODELS:
        corpus = options.read_sentences(file, reading)
    else:
        corpus = options.call(jaxtext.read_corpus, file, **reading)
    if holdout is not None:
        corpus, held_out = corpus.split(holdout, seed=seed)
        estimator._check_corpus(corpus)
        results.check_scorable(held_out, by_labels=model in (*SENTENCE_MODELS, "naive-bayes"))

    if is_auto:
        best = results.choose_topics(estimator, corpus, seed, engine or "auto", plot, overwrite)
        estimator = dataclasses.replace(estimator, num_topics=best)
    if is_sampled:
        sampling |= {"seed": seed, "checkpoint": checkpoint, "overwrite": overwrite}
        result = estimator.fit(corpus, **sampling)
    else:
        result = estimator.fit(corpus, **sampling)
        if checkpoint:
            with checkpoint.held():
                checkpoint.save(result, finished=True)
            checkpoint.finish(result)
    results.summarise(result, checkpoint)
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


def refuse_unfinished(out: Path) -> None:
    """After a kill, the usual advice to overwrite would destroy the work so far."""
    from jaxtext import storage

    try:
        run = storage.read(out)["result"]["run"]
        done, total = run["sweeps_done"], run["schedule"]["num_sweeps"]
    except (OSError, ValueError, KeyError):
        return
    if done < total:
        raise FileExistsError(
            f"{out} holds a run that stopped after {done:,} of {total:,} sweeps: finish it with "
            f"`jaxtext resume {shlex.quote(str(out))}`, or choose another name for a new run."
        )


def _build(name: str, settings: options.Arguments) -> Any:
    from jaxtext.io import model_class

    cls = model_class(name)
    known = {field.name: field.default for field in dataclasses.fields(cls)}
    size = next((field for field in ("num_topics", "num_components") if field in known), None)
    if size and ("topics" in settings or known[size] is dataclasses.MISSING):
        settings.setdefault(size, settings.pop("topics", _DEFAULT_TOPICS))
    if unknown := [setting for setting in settings if setting not in known]:
        raise ValueError(f"{name} has no setting {unknown[0]!r}: it has {', '.join(known)}.")
    if isinstance(settings.get("graph"), Path):
        from jaxtext.readers.edges import read_edges

        settings["graph"] = read_edges(settings["graph"])
    if isinstance(settings.get("keywords"), Path):
        from jaxtext.readers.word_lists import read_word_lists

        settings["keywords"] = read_word_lists(settings["keywords"])
    return options.call(cls, **settings)
