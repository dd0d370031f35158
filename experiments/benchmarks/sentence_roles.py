"""Time, score and peak memory of default fits of the sentence models, on the thesis's corpus.

Each row is measured in a process of its own. The time is in CPU seconds of all its threads, for the
fit and a first prediction. The score is the thesis's macro-F1.
"""

import multiprocessing
import resource
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pandas as pd

import jaxtext as jt
from experiments.common import markdown, parser
from experiments.roles.study import Study

MODELS = {
    "Sent-LDA-W": jt.SentLDA(),
    "Sent-LDA-S": jt.SentLDA("sentence"),
    "MC-LDA": jt.MulticorpusLDA(),
    "DMR": jt.DMR(),
    "RoleTagger": jt.RoleTagger(),
}


def measure(name: str, data: Path, num_articles: int, options: dict) -> dict[str, object]:
    warnings.simplefilter("ignore", UserWarning)
    study = Study(data / "sentence_corpus" / "SentenceCorpus", Path())
    corpus = (study.read("training") if name == "RoleTagger" else study.training)[-num_articles:]
    began = time.process_time()
    fit = MODELS[name].fit(corpus, **options)
    row = {"model": name, "tokens": corpus.num_tokens, "fit, s": time.process_time() - began}
    fit.predict(corpus[-1:])
    row["with a prediction, s"] = time.process_time() - began
    row["log joint a token"] = fit._run.traces["log_joint"][:, -1].mean() / corpus.num_tokens
    for split in "validity", "test":
        scored = getattr(study, split)
        row[f"macro-F1, {split}"] = study.scores(fit.predict(scored), scored).value["macro_f1"]
    return row | {"peak MB": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--sweeps", type=int)
    arguments.add_argument("--chains", type=int)
    arguments.add_argument("--engine", default="auto")
    arguments.add_argument("--articles", type=int, default=915)
    arguments.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options, rows = arguments.parse_args(), []
    given = {"num_sweeps": options.sweeps, "num_chains": options.chains, "engine": options.engine}
    for name in options.models:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            rows.append(pool.submit(measure, name, options.data, options.articles, given).result())
    print(markdown(pd.DataFrame(rows), digits=4))


if __name__ == "__main__":
    main()
