"""Every experiment still starts, and runs to its table on the smallest input that it takes."""

import importlib
import re
import subprocess
import sys

import pytest

import jaxtext as jt
from experiments.common import ROOT
from jaxtext.models.core.base import Fit, Model

# For each script, its arguments and something that it prints last. DATA needs the corpora.
DATA = "--data"
RUNS = {
    "authors.author_topic": (
        "--topics 5 --chains 1 --sweeps 2 --author-sweeps 2 --gensim-passes 1 --held-out 4 "
        "--documents 150 --data",
        "gensim",
    ),
    "authors.reviewers": (
        "--last-year 1987 --topics 5 --sweeps 2 --author-sweeps 2 --pool 150 --posts 60 --data",
        "Newsgroups as authors",
    ),
    "benchmarks.concept_graphs": (
        "--documents 6 --sweeps 1 --fit-sweeps 2 --widths 2 --target 2 --seeds 1 --data",
        "| 2 |",
    ),
    "benchmarks.error_rates": ("--documents 20000", "NumPy"),
    "benchmarks.gpu": ("--parts fits races more --rows 1", "| warm | fused |"),
    "benchmarks.kernels": (
        "--corpus 0.005M --methods tiles --topics 4 --chains 1 --sweeps 1 1",
        "| tiles |",
    ),
    "benchmarks.lda": (
        "--parts rates --corpora 0.005M --topics 4 --sweeps 2 40 --repeats 1 --libraries jaxtext",
        "| jaxtext | LDA |",
    ),
    "benchmarks.new_documents": ("--scale 0.01 --data", "| tomotopy |"),
    "benchmarks.reading": (
        "--corpora gadarian/gadarian.jsonl.gz --tokens 1e4 --repeats 1 --data",
        "| CountVectorizer, English stop words | ",
    ),
    "benchmarks.report": ("--documents 40 --topics 2 --sweeps 4 --data", "| AuthorTopic |"),
    "benchmarks.scale": ("--cases 1e4:2:3:20 2e4:2:3:20 --sweeps 2", "| 20,000 |"),
    "benchmarks.sentence_roles": (
        "--models Sent-LDA-W --sweeps 6 --articles 18 --data",
        "| Sent-LDA-W |",
    ),
    "benchmarks.sharded": (
        "--corpus 0.02M --topics 3 --processes 2 --seeds 0 --sweeps 4 --unit 0.02",
        "by formula",
    ),
    "benchmarks.start_up": ("--sweeps 2 --repeats 1 --data", ": 0 compilations"),
    "classical.classification": ("--components 2 --topics 2 --sweeps 2 --data", "## Reuters"),
    "classical.few_labels": ("--tasks Reuters --draws 1 --size 30 --data", "| label_next |"),
    "cuda.kos": ("--tokens 1000 --topics 2 --sweeps 4 --data", "| blocked |"),
    "cuda.seconds": ("--corpus 0.02M", "| AuthorTopic |"),
    "demo": ("--sweeps 8", "clearly differ between the parties"),
    "error_rates.plan_labels": ("--tasks 1 --data", "| Reuters |"),
    "error_rates.thesis": (
        "--only known.against_length --scale 0.01",
        "| 10 | -0.0264 | -0.0265 |",
    ),
    "graphs.concept_graphs": ("agreement --rows one.node --data", "| one node |"),
    "graphs.real_text": (
        "science --rows GraphLDA|flat|Ward --scale 0.02 --data",
        "| LDA and Ward |",
    ),
    "inference.many_sizes": ("--fits 2", "| 2 |"),
    "inference.kills": ("--kills 1 --data", "are identical"),
    "roles.sentence_roles": ("--parts annotators --data", "| test | 0."),
    "topics.reproducibility": (
        "--corpora 0.005M --topics 3 --seeds 0 1 --libraries jaxtext NMF tomotopy",
        "| NMF |",
    ),
    "topics.update": ("--corpora kos --sweeps 4 --data", "| from scratch |"),
    "topics.placebos": (
        "--parts placebos gadarian keywords --corpora 1 --deals 1 --scale 0.05 --data",
        "Newsgroups | AUC | 0.",
    ),
    "topics.coded": (
        "--corpora bills --size 200 --coded 50 --studies 2 --data",
        "| sample alone |",
    ),
    "topics.embeddings": ("--parts ours --corpora bills --size 60 --data", "| LDA, plain |"),
    "topics.keywords": ("--sweeps 2 --data", "| True |"),
    "topics.num_topics": ("--topics 3 --seeds 100 --sweeps 20", "| 3 |"),
}
# These take the longest, mostly in compiling what other tests already check.
LONG = "cuda.kos", "benchmarks.start_up", "benchmarks.concept_graphs", "benchmarks.error_rates"
LONG += "classical.classification", "authors.reviewers", "benchmarks.sharded", "benchmarks.scale"
LONG += "topics.placebos", "topics.reproducibility", "authors.author_topic", "inference.many_sizes"
LONG += "cuda.seconds", "graphs.real_text", "benchmarks.sentence_roles"
NEED_TOMOTOPY = "benchmarks.new_documents", "topics.keywords"
# Other benchmarks start the first three, and make test-cuda runs the parts of the last.
RUN_ELSEWHERE = "benchmarks.libraries", "benchmarks.trees", "topics.default_fits", "cuda.launches"


def test_every_script_imports_and_has_a_run():
    paths = [path.relative_to(ROOT) for path in ROOT.glob("experiments/**/*.py")]
    modules = {".".join(path.with_suffix("").parts): path for path in paths}
    for name in modules:
        importlib.import_module(name)
    scripts = {name for name, path in modules.items() if "__main__" in (ROOT / path).read_text()}
    # The package of benchmarks only starts its scripts.
    assert scripts - {"experiments.benchmarks.__main__"} == {
        f"experiments.{name}" for name in (*RUNS, *RUN_ELSEWHERE)
    }


def test_the_private_attributes_that_experiments_use_still_exist():
    """The short runs leave out some parts of the longer scripts."""
    public = [x for name in jt.__all__ if isinstance(x := getattr(jt, name), type)]
    owners = {"model": Model, "fit": Fit, "corpus": jt.Corpus, "train": jt.Corpus}
    paths = [*ROOT.glob("experiments/**/*.py")]
    used = re.findall(r"(\w*)\.(_[A-Za-z]\w+)", "".join(p.read_text("utf-8") for p in paths))
    source = "".join(path.read_text("utf-8") for path in ROOT.glob("jaxtext/**/*.py"))
    defined = {*re.findall(r"(?m)(?:def |class |self\.|^ *)(_\w+) ?[(:=,]", source)}
    defined |= {"_replace", "_asdict", "_fields", "_extras", "_path"}
    for owner, name in used:
        if owner in owners:
            classes = [cls for cls in public if issubclass(cls, owners[owner])]
            assert any(name in {*dir(cls), *cls.__dataclass_fields__} for cls in classes), name
        else:
            assert name in defined, name


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.long] * (name in LONG)) for name in RUNS]
)
def test_a_script_runs(name, request, tmp_path):
    words, expected = RUNS[name]
    if name in NEED_TOMOTOPY:
        pytest.importorskip("tomotopy", reason="needs the benchmarks extra")
    arguments = words.split()
    if DATA in arguments:
        arguments.append(request.getfixturevalue("shared_data"))
    command = [sys.executable, "-m", f"experiments.{name}", *arguments, "--out", tmp_path]
    printed = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True)
    assert expected in printed.stdout
