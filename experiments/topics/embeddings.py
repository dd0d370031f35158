"""Topics from embeddings and words, beside plain LDA, BERTopic and UMAP with k-means.

Every method gets the same vectors and the true number of topics. Our settings were chosen on
stackoverflow and bills. A document's topic is its top_topic, and BERTopic's outliers are one group.
"""

import gzip
import json
import resource
import time
import warnings
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_mutual_info_score as ami

import jaxtext as jt
from experiments.classical.news import FILES
from experiments.common import markdown, parser

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ENCODERS = (
    MINILM,
    "sentence-transformers/all-MiniLM-L12-v2",
    "sentence-transformers/all-mpnet-base-v2",
    MULTILINGUAL,
)
TUNED_ON = "stackoverflow", "bills"
CORPORA = *TUNED_ON, "20 Newsgroups", "Reuters"
Rows = Iterator[dict[str, object]]


def labelled(options, name: str, size: int | None = None) -> jt.Corpus:
    """With MiniLM's vectors. Every sixth post stands for 20 Newsgroups, which is slow to encode."""
    with gzip.open(
        options.data / FILES.get(name, f"{name}/texts.jsonl.gz"), "rt", encoding="utf-8"
    ) as lines:
        records = [json.loads(line) for line in lines]
    if name == "Reuters":
        single = [own for own in records if len(own["labels"]) == 1 and own["title"]]
        common = dict(Counter(own["labels"][0] for own in single).most_common(10))
        records = [
            {"text": own["title"], "label": own["labels"][0]}
            for own in single
            if own["labels"][0] in common
        ]
    records = records[:: 6 if name == "20 Newsgroups" else 1]
    records = records[: size or options.size]
    corpus = jt.Corpus.from_texts(
        [own["text"] for own in records], labels=[own["label"] for own in records]
    )
    if name not in TUNED_ON:
        return corpus.embed(MINILM)
    return corpus.replace(embeddings=np.load(options.data / name / "minilm.npy")[: len(corpus)])


def fitted(corpus: jt.Corpus, seed: int = 0) -> jt.LDAFit:
    """The tables describe chain 0, which is the same with any number of chains."""
    return jt.LDA(len(set(corpus.labels))).fit(corpus, seed=seed, num_chains=1)


def main_topics(fit: jt.LDAFit) -> np.ndarray:
    return fit.document_topics()["top_topic"].to_numpy()


def scores(corpus: jt.Corpus, found: list[np.ndarray]) -> dict[str, float]:
    return {"AMI": np.mean([ami(corpus.labels, own) for own in found]), "Two seeds": ami(*found)}


def ours(options) -> Rows:
    for name in options.corpora:
        corpus = labelled(options, name)
        noise = np.random.default_rng(0).standard_normal(corpus.embeddings.shape)
        for method, vectors in (
            ("embeddings", corpus.embeddings),
            ("random", noise),
            ("plain", None),
        ):
            own = corpus.replace(embeddings=vectors)
            fits, (train, test) = [fitted(own, seed) for seed in (0, 1)], own.split(0.2)
            yield {
                "Corpus": name,
                "Method": f"LDA, {method}",
                **scores(corpus, [main_topics(fit) for fit in fits]),
                "Coherence": np.mean([jt.coherence(fit) for fit in fits]),
                "Perplexity": jt.perplexity(fitted(train), test).value,
            }


def peers(options) -> Rows:
    from bertopic import BERTopic
    from umap import UMAP

    for name in options.corpora:
        corpus, found = labelled(options, name), {"BERTopic": [], "UMAP, k-means": []}
        size = len(set(corpus.labels))
        for seed in 0, 1:
            # BERTopic's own settings, with a seed. It counts the outliers among its topics.
            umap = UMAP(n_components=5, min_dist=0.0, metric="cosine", random_state=seed)
            model = BERTopic(nr_topics=size + 1, umap_model=umap)
            found["BERTopic"].append(
                model.fit_transform(list(corpus.texts), corpus.embeddings.copy())[0]
            )
            found["UMAP, k-means"].append(
                KMeans(size, n_init=10, random_state=seed).fit_predict(umap.embedding_)
            )
        for method, own in found.items():
            yield {
                "Corpus": name,
                "Method": method,
                **scores(corpus, own),
                "Outliers": np.mean(np.less(own, 0)),
            }


def encoders(options) -> Rows:
    """Also whether vectors are taken for another encoder's, by a fit to MiniLM's of other texts."""
    corpora = {name: labelled(options, name, 1200) for name in TUNED_ON}
    other = fitted(labelled(options, "Reuters", 2000)).corpus._features.projection
    for encoder in ENCODERS:
        corpora["bills"][:1].embed(encoder, cache=False)
        began = time.process_time()
        embedded = {name: own.embed(encoder, cache=False) for name, own in corpora.items()}
        row = {"Encoder": encoder, "Texts a CPU second": 2400 / (time.process_time() - began)}
        row |= {name: ami(own.labels, main_topics(fitted(own))) for name, own in embedded.items()}
        vectors = [own.embeddings for own in embedded.values()]
        yield row | {
            "Refused": [x.shape[1] != len(other.mean) or other.is_foreign(x) for x in vectors]
        }


def languages(options) -> Rows:
    """Half of the titles of bills on the five commonest subjects, put into German by T5-small."""
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    corpus = labelled(options, "bills")
    common = list(dict(Counter(corpus.labels).most_common(5)))
    corpus = corpus[np.isin(corpus.labels, common)][:800]
    texts, is_german = list(corpus.texts), np.arange(len(corpus)) % 2
    tokenizer, translator = (
        kind.from_pretrained("google-t5/t5-small")
        for kind in (AutoTokenizer, AutoModelForSeq2SeqLM)
    )
    rows = sorted(np.flatnonzero(is_german), key=lambda row: len(texts[row]))
    for batch in np.array_split(rows, 12):
        prompts = [f"translate English to German: {texts[row]}" for row in batch]
        given = tokenizer(prompts, return_tensors="pt", padding=True)
        for row, tokens in zip(batch, translator.generate(**given, max_new_tokens=64), strict=True):
            texts[row] = tokenizer.decode(tokens, skip_special_tokens=True)
    corpus = jt.Corpus.from_texts(texts, labels=corpus.labels, stop_words=["english", "german"])
    for encoder in None, MINILM, MULTILINGUAL:
        fit = fitted(corpus.embed(encoder) if encoder else corpus)
        found = main_topics(fit)
        print(*fit.topics(8)["words"], sep="\n")
        yield {
            "Encoder": encoder,
            "Subjects": ami(corpus.labels, found),
            "Languages": ami(is_german, found),
        }


def _timed(options, size: int, num_sweeps: int | None) -> dict[str, object]:
    """Titles, each drawn many times, with noise on its vector so that no two are copies."""
    corpus, rng = labelled(options, "stackoverflow"), np.random.default_rng(0)
    jt.LDA(20).fit(corpus, num_sweeps=4)
    rows = rng.integers(len(corpus), size=size)
    vectors = corpus.embeddings[rows]
    for block in np.array_split(vectors, size // 1000 + 1):
        block += 0.02 * rng.standard_normal(block.shape, np.float32)
    vectors.flags.writeable, began = False, time.perf_counter()
    large = jt.Corpus.from_texts(corpus.texts[row] for row in rows).replace(embeddings=vectors)
    fit = jt.LDA(20).fit(large, num_sweeps=num_sweeps)
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"Texts": size, "Sweeps": fit.num_sweeps, "Seconds": seconds, "GB": peak / 1e6}


def scale(options) -> Rows:
    for size, num_sweeps in (options.texts, None), (options.texts, 30), (10 * options.texts, 30):
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            yield fresh.submit(_timed, options, size, num_sweeps).result()


PARTS = {part.__name__: part for part in (ours, peers, encoders, languages, scale)}


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    arguments.add_argument("--corpora", nargs="+", choices=CORPORA, default=CORPORA)
    arguments.add_argument("--size", type=int, help="use only this many documents of each")
    arguments.add_argument("--texts", type=int, default=100_000, help="for the part on scale")
    options = arguments.parse_args()
    warnings.simplefilter("ignore")
    for name in options.parts:
        print(markdown(pd.DataFrame(PARTS[name](options))), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
