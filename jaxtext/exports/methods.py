"""The methods section of a paper, written from the run itself."""

from collections.abc import Iterator
from typing import Any

from jaxtext.analysis.stability import recurrence
from jaxtext.corpus.corpus import Corpus
from jaxtext.exports.repeat import SAVED_RUN, given_settings, is_update, program
from jaxtext.inference.diagnostics import MIN_DRAWS, summarise
from jaxtext.models.core.base import Fit
from jaxtext.models.core.capabilities import needs
from jaxtext.models.core.sampled import SampledFit
from jaxtext.models.core.topic_fit import TopicFit

_THESIS = "Chambers, 2013"
_SOURCES = {
    "Blei, Ng and Jordan, 2003": (
        "Latent Dirichlet allocation. Journal of Machine Learning Research 3."
    ),
    "Rosen-Zvi, Griffiths, Steyvers and Smyth, 2004": (
        "The author-topic model for authors and documents. UAI."
    ),
    "Mimno and McCallum, 2008": (
        "Topic models conditioned on arbitrary features with Dirichlet-multinomial regression. UAI."
    ),
    "Blei, Griffiths, Jordan and Tenenbaum, 2003": (
        "Hierarchical topic models and the nested Chinese restaurant process. NIPS."
    ),
    "Mimno, Li and McCallum, 2007": (
        "Mixtures of hierarchical topics with Pachinko allocation. ICML."
    ),
    "Deerwester, Dumais, Furnas, Landauer and Harshman, 1990": (
        "Indexing by latent semantic analysis. Journal of the American Society for Information "
        "Science 41."
    ),
    _THESIS: (
        "Statistical models for text classification and clustering: applications and analysis. "
        "PhD thesis, University of California, Irvine."
    ),
}
_LDA, _AUTHORS, _DMR, _HLDA, _HPAM, _LSA, _ = _SOURCES
_MODELS = {
    "lda": ("latent Dirichlet allocation", _LDA),
    "author-topic": ("the Author-Topic model", _AUTHORS),
    "author": ("the author model", _AUTHORS),
    "dmr": ("Dirichlet-multinomial regression", _DMR),
    "hlda": ("hierarchical LDA", _HLDA),
    "hpam": ("hierarchical Pachinko allocation", _HPAM),
    "lsa": ("latent semantic analysis", _LSA),
}
_STEPS = {
    "passages": "We cut the texts into passages of about {size} words",
    "prune": "We pruned the vocabulary",
    "subset": "We took a subset",
    "slice": "We took a subset",
    "keep": "We held out a random share of {fraction} (seed {seed})",
    "hold out": "We took a random share of {fraction} (seed {seed})",
    "concat": "We added further documents",
}
_STARTS = {
    "pooled": (
        "the consensus of many quick fits, which for every chain but the first saw a random half "
        "of the documents"
    ),
    "shared": "pools of short chains, which the first chain shared with the others",
    "random": "random assignments",
    "update": "the chains of an earlier fit",
}


def methods(fit: Fit) -> str:
    """A methods section: the corpus, model, sampling and software, what to cite, and a program.

    The program gives the same fit again, with the same release on the same kind of device. It
    names files without their folders, so run it beside them. Where the corpus came from values in
    memory, it reads the corpus from the saved run. For a run of an earlier release, the text says
    what was not recorded. Effects that you computed later are yours to describe.
    """
    paragraphs, sources, code = parts(needs(fit, Fit, "methods"))
    return "\n\n".join([*paragraphs, "\n".join(["Sources:", *sources]), code]) + "\n"


def parts(fit: Fit) -> tuple[list[str], list[str], str]:
    """The paragraphs, the sources and the program."""
    name, source = _MODELS.get(fit.model._name, (type(fit.model).__name__, _THESIS))
    cited, code = [source, *[_DMR] * bool(fit.model.get_params().get("prevalence"))], program(fit)
    settings = ", ".join(
        f"{key} = {x}" for key, x in given_settings(fit).items() if key != "encoder"
    )
    sentences = [f"We fitted {name} ({source}), with {settings or 'the default settings'}."]
    sentences += [*_priors(fit), *_sampling(fit), *_curation(fit)]
    sources = [f"{own}. {_SOURCES[own]}" for own in cited]
    sources.append("The jaxtext contributors. jaxtext: Bayesian text models in JAX. Software.")
    return (
        [" ".join(own) for own in (_corpus(fit.corpus), sentences, _software(fit, code))],
        sources,
        code,
    )


def _and(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _sizes(step: dict[str, Any]) -> str:
    return f"{step['documents']:,} documents with {step['tokens']:,} tokens"


def _corpus(corpus: Corpus) -> Iterator[str]:
    steps = list(corpus._steps)
    if steps and "dropped" in steps[0]:
        first = steps.pop(0)
        file, rows = first["arguments"].get("path"), first.get("rows", first["documents"])
        yield (
            f"We read {rows:,} documents from {file}."
            if file
            else f"We began with {rows:,} documents."
        )
        if repeats := rows - first["documents"]:
            yield f"We left out {repeats:,} that repeated another."
        dropped = _and([f"{count:,} ({reason})" for reason, count in first["dropped"].items()])
        yield f"Of their tokens we dropped {dropped or 'none'}, which left {_sizes(first)}."
    else:
        yield "How the documents were read and chosen is unknown, as the run does not record it."
    yield from _words(corpus)
    for step in steps:
        if step["call"] in _STEPS:
            yield (
                f"{_STEPS[step['call']].format_map(step['arguments'])}, which gave {_sizes(step)}."
            )
        elif step["call"] == "embed":
            yield (
                f"We embedded each text with {step['arguments'].get('encoder', 'our own encoder')}."
            )
    empty = int((corpus.lengths == 0).sum())
    yield (
        f"The model saw {len(corpus):,} documents{f' ({empty:,} without tokens)' * bool(empty)}, "
        f"{corpus.num_tokens:,} tokens and {len(corpus._used_words):,} distinct words."
    )


def _words(corpus: Corpus) -> Iterator[str]:
    if own := corpus.tokenizer:
        done = {
            f"split the texts with {own.function_name}": own.function_name,
            "put words in lower case": own.lowercase,
            f"used a list of {len(own.stop_words):,} stop words": own.stop_words,
            f"joined {len(own.phrases):,} phrases": own.phrases,
            "put words in their dictionary forms": own.lemmas,
        }
        if listed := list(filter(done.get, done)):
            yield f"In making tokens we {_and(listed)}."
    if limits := corpus._pruning:
        rules = {
            f"occur at least {limits.min_count} times": limits.min_count > 1,
            f"be in at least {limits.min_docs} documents": limits.min_docs > 1,
            f"be in at most {limits.max_doc_fraction:.0%} of the documents": limits.max_doc_fraction
            < 1,
            f"be among the commonest {limits.max_words}": limits.max_words,
        }
        if listed := list(filter(rules.get, rules)):
            yield f"A word had to {_and(listed)}."


def _priors(fit: Fit) -> Iterator[str]:
    if not isinstance(fit, TopicFit):
        return
    traces, own = fit._run.traces, fit._run.means_of(fit._chain)
    if fit.model._name in ("lda", "author-topic"):
        for name, trace, what in (
            ("alpha", "alpha_sum", "topic, on average"),
            ("beta", "beta", "word"),
        ):
            how = "learned, with a posterior mean of" if trace in traces else "fixed at"
            yield f"The Dirichlet prior {name} was {how} {own[name].mean():.3g} for each {what}."
    if "main_count" in own:
        yield (
            "Each document's embedding was evidence of its main topic, which added a learned "
            f"count of {own['main_count']:.2g} to that topic's prior."
        )


def _sampling(fit: Fit) -> Iterator[str]:
    if not isinstance(fit, SampledFit):
        return
    run, start = fit._run, _STARTS.get(fit._run.plan.get("start", ""))
    is_exact = fit.model.get_params().get("update") != "optimize"
    yield (
        f"We ran {run.num_chains} {'exact ' * is_exact}Gibbs chain{'s' * (run.num_chains > 1)} of "
        f"{run.sweeps_done:,} sweeps from seed "
        f"{run.seed}, discarded the first {run.schedule.burn_in:,}, and averaged one in "
        f"{run.schedule.thin} of the rest ({run.num_draws:,} draws)."
    )
    if not is_exact:
        yield (
            "The coefficients were optimised and not sampled, so the draws only approximate the "
            "posterior."
        )
    if start:
        yield f"Sampling started from {start}."
    if not fit.finished:
        yield "The run was stopped before its planned end."
    if run.num_draws < MIN_DRAWS:
        yield "There were too few draws to judge convergence."
    else:
        row = summarise({"log_joint": run.kept_traces()["log_joint"]}).iloc[0]
        yield (
            f"The log joint {'still drifted' if fit._drift_verdict() else 'was level'} at the end, "
            f"with an R-hat of {row['r_hat']:.2f} and an effective sample size of "
            f"{row['ess_bulk']:.0f}."
        )
    if isinstance(fit, TopicFit) and len(fit._topics.chains) > 1:
        table = recurrence(fit._topics)
        yield "Chains on real text settle in different modes, so we compared their topics."
        yield (
            f"Results describe chain {fit._chain}, counting from 0. Of its {len(table)} topics, "
            f"{(table['chains'] == run.num_chains).sum()} recurred in every chain, "
            f"and a topic shared {table['stability'].mean():.0%} of its word probability "
            "with its matches, on average."
        )


def _curation(fit: Fit) -> Iterator[str]:
    if isinstance(fit, TopicFit) and (shown := fit._topics.curation).regroups:
        merged = ["+".join(map(str, group)) for group in shown.groups if len(group) > 1]
        dropped = [str(topic) for topic, number in enumerate(shown.numbers) if number < 0]
        done = [
            f"{verb} topics {', '.join(own)}"
            for verb, own in (("merged", merged), ("dropped", dropped))
            if own
        ]
        yield f"Afterwards we {' and '.join(done)}, which the program below does not do."


def _software(fit: Fit, code: str) -> Iterator[str]:
    if not fit._versions:
        yield "The software's versions are unknown, as the run is from an earlier release."
    else:
        yield f"We used {', '.join(f'{name} {own}' for name, own in fit._versions.items())}."
    if is_update(fit) or not fit._versions:
        yield (
            f"{'The fit updates an earlier one, so it' if is_update(fit) else 'So it'} "
            "cannot be made again from its settings."
        )
        yield f"The program below opens the saved run, if it is named {SAVED_RUN}."
    else:
        yield (
            "The program below repeats the fit"
            + f", given the saved run as {SAVED_RUN}" * (SAVED_RUN in code)
            + "."
        )
