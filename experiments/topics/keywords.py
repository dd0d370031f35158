"""How well keyword topics find six categories of Reuters-21578.

Models are fitted to the ModApte training stories, without their labels. A test story's score is
its share of a category's topic. The baseline takes the share of its tokens that are keywords.
"""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

import jaxtext as jt
from experiments.classical.news import read
from experiments.common import markdown, parser

# Fixed before any fit was run.
KEYWORDS = {
    "earn": ["profit", "loss", "dividend", "earnings", "net"],
    "acq": ["acquisition", "merger", "acquire", "takeover", "stake"],
    "crude": ["oil", "crude", "barrel", "opec", "petroleum"],
    "grain": ["grain", "wheat", "corn", "barley", "harvest"],
    "trade": ["trade", "tariffs", "deficit", "exports", "imports"],
    "ship": ["ship", "port", "cargo", "vessel", "shipping"],
}
NUM_TOPICS = 14
TOMOTOPY_WEIGHTS = 1, 100, 1000

# Test stories x categories, and each category's share of the training tokens.
Result = tuple[np.ndarray, np.ndarray | None]


def memberships(corpus: jt.Corpus) -> np.ndarray:
    """Stories x categories, with a story divided evenly among its labels."""
    labels = [own if isinstance(own, tuple) else (own,) for own in corpus.labels]
    return np.array([[(name in own) / len(own) for name in KEYWORDS] for own in labels])


def token_lists(corpus: jt.Corpus) -> list[list[str]]:
    words = np.array(corpus.vocabulary)[corpus.words]
    return [part.tolist() for part in np.split(words, corpus.offsets[1:-1])]


def keyword_counts(test: jt.Corpus) -> Result:
    is_keyword = np.array([np.isin(test.vocabulary, words) for words in KEYWORDS.values()])
    return test.counts() @ is_keyword.T.astype(int) / test.lengths.clip(1)[:, None], None


def with_tomotopy(
    train: jt.Corpus, test: jt.Corpus, priors: np.ndarray, num_sweeps: int, fixed_alpha: bool
) -> Result:
    """``priors`` is words x topics, and is added to beta."""
    import tomotopy

    model = tomotopy.LDAModel(k=NUM_TOPICS, alpha=0.1, eta=0.01, seed=0)
    if fixed_alpha:
        model.optim_interval = 0
    for tokens in filter(None, token_lists(train)):
        model.add_doc(tokens)
    for word in np.flatnonzero(priors.any(1)):
        model.set_word_prior(train.vocabulary[word], (priors[word] + 0.01).tolist())
    model.train(num_sweeps, workers=1)
    shares = np.tile(model.alpha / model.alpha.sum(), (len(test), 1))
    documents = [model.make_doc(tokens) for tokens in token_lists(test) if tokens]
    shares[test.lengths > 0] = model.infer(documents, workers=1)[0]
    return shares, model.get_count_by_topics() / model.num_words


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument(
        "--sweeps", type=int, help="by default the fit's own, and 1,000 for peers"
    )
    options = arguments.parse_args()
    corpus, is_training = read(options.data, "Reuters", keep_texts=False)
    train, test, sweeps = corpus[is_training], corpus[~is_training], options.sweeps or 1000
    model = jt.LDA(NUM_TOPICS, keywords=KEYWORDS)
    fit = model.fit(train, num_sweeps=options.sweeps)
    print(fit.topics().to_string(), fit.keywords().to_string(), sep="\n\n", flush=True)

    results = {"jaxtext": (fit.transform(test), fit.topic_share)}
    for chain in sorted({*range(fit.num_chains)} - {fit.best_chain}):
        other = fit.chain(chain)
        results[f"jaxtext, chain {chain}"] = other.transform(test), other.topic_share
    words, topics, counts = model._found_keywords(train).pseudo
    priors = np.zeros((train.num_words, NUM_TOPICS))
    priors[words, topics] = counts
    for weight in TOMOTOPY_WEIGHTS:
        flat = weight * (priors > 0)
        results[f"tomotopy, prior {weight:,}"] = with_tomotopy(train, test, flat, sweeps, False)
    results["tomotopy, jaxtext's priors"] = with_tomotopy(train, test, priors, sweeps, True)
    results["Keyword counts"] = keyword_counts(test)

    truth, size = memberships(test) > 0, len(KEYWORDS)
    scores = {
        name: roc_auc_score(truth, x[:, :size], average=None) for name, (x, _) in results.items()
    }
    shares = {"True": train.lengths @ memberships(train) / train.num_tokens}
    shares |= {name: own[:size] for name, (_, own) in results.items() if own is not None}
    auc, share = (pd.DataFrame(rows, list(KEYWORDS)).T for rows in (scores, shares))
    options.out.mkdir(parents=True, exist_ok=True)
    for name, table in ("auc", auc.assign(mean=auc.mean(axis=1))), ("share", share):
        table = table.rename_axis(name).reset_index()
        table.to_csv(options.out / f"keywords_{name}.csv", index=False)
        print(f"\n{markdown(table, 3)}")


if __name__ == "__main__":
    main()
