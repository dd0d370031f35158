"""A fit whose topics are known: fruit rises over the years, tools fall, and topic 0 is rarest."""

import dataclasses
import functools

import numpy as np

import jaxtext as jt

THEMES = {
    "fruit": ["apple", "pear", "plum", "grape", "melon", "quince"],
    "tools": ["hammer", "nail", "saw", "drill", "chisel", "wrench"],
    "birds": ["robin", "wren", "heron", "finch", "swift", "raven"],
}


@functools.cache
def corpus():
    rng, texts = np.random.default_rng(0), []
    labels = (
        ["tools"] * 20 + ["birds"] * 4 + ["fruit", "tools"] * 4 + ["birds"] * 4 + ["fruit"] * 24
    )
    for label in labels:
        words = rng.choice([*THEMES[label], "thing"], 30, p=np.array([6, 5, 4, 3, 2, 1, 9]) / 30)
        texts.append(f"The {', and '.join(words).title()}.")
    return jt.Corpus.from_texts(
        texts,
        ids=[f"{label}-{row}" for row, label in enumerate(labels)],
        labels=labels,
        time=2000 + np.arange(60) // 6,
        stop_words=["the", "and"],
    )


@functools.cache
def fit():
    schedule = {"num_sweeps": 60, "burn_in": 40, "thin": 2, "start": "random"}
    found = jt.LDA(3, learn_priors=False).fit(corpus(), num_chains=16, num_lanes=4, **schedule)
    # A chain may merge two themes, so keep the best two of many.
    chains = found._run.split(16)
    run = found._run.join([chains[chain] for chain in np.argsort(found._run.scores)[-2:]])
    # Renumber the topics from the rarest up, so that sorting by size cannot pass for keeping ids.
    order = np.argsort(found.topic_share)
    means = {name: run.means[name][..., order] for name in ("doc_topic", "topic_share", "alpha")}
    means["topic_word"] = run.means["topic_word"][:, order]
    return dataclasses.replace(found, _run=dataclasses.replace(run, means=run.means | means))


def topic_of(theme):
    return int(fit().topic_word[:, corpus().vocabulary.index(THEMES[theme][0])].argmax())
