"""Find the topics of the docstrings in Python's standard library. Needs no download."""

import ast
import sysconfig
import tokenize
from collections.abc import Iterator
from pathlib import Path

import jaxtext as jt
from experiments.common import parser
from jaxtext.cli.output import show

SKIPPED_FOLDERS = {
    "site-packages",
    "dist-packages",
    "test",
    "tests",
    "idle_test",
    "lib2to3",
    "encodings",
}
MIN_WORDS = 60
# Words of every docstring, which say nothing of its subject.
BOILERPLATE = [
    "return",
    "returns",
    "returned",
    "argument",
    "arguments",
    "given",
    "default",
    "optional",
    "true",
    "false",
]


def docstrings() -> Iterator[tuple[str, str]]:
    """A document for each class, with its methods, and one for the rest of each module."""
    library = Path(sysconfig.get_path("stdlib"))
    for path in sorted(library.rglob("*.py")):
        if SKIPPED_FOLDERS.intersection(path.relative_to(library).parts):
            continue
        with tokenize.open(path) as source:
            module = ast.parse(source.read())
        name = ".".join(path.relative_to(library).with_suffix("").parts)
        classes = [node for node in module.body if isinstance(node, ast.ClassDef)]
        for title, owner in [(name, module), *((f"{name}.{node.name}", node) for node in classes)]:
            parts = [owner, *(node for node in owner.body if isinstance(node, ast.FunctionDef))]
            text = "\n\n".join(filter(None, map(ast.get_docstring, parts)))
            if len(text.split()) >= MIN_WORDS:
                yield title, text


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sweeps", type=int, default=600)
    options = arguments.parse_args()
    documents = dict(docstrings())
    corpus = jt.Corpus.from_texts(
        documents.values(), ids=list(documents), extra_stop_words=BOILERPLATE
    )
    train, test = corpus.split(0.1, seed=0)
    fit = jt.LDA(20).fit(train, num_sweeps=options.sweeps)
    show(fit.topics())
    score = jt.perplexity(fit, test)
    baseline = jt.perplexity(train.counts().sum(0)[None] + 0.01, test, alpha=1)
    print(f"\n{fit._headline()}")
    print(f"Held-out perplexity {score.value:.0f}; word frequencies alone {baseline.value:.0f}")
    results = options.out
    results.mkdir(exist_ok=True)
    fit.save(results / "demo.jaxtext", overwrite=True)
    jt.write_report(fit, results / "demo.html", overwrite=True)
    print(f"Saved demo.jaxtext in {results}. Open demo.html there in a browser to explore it.")


if __name__ == "__main__":
    main()
